#!/bin/sh
# A script in the model's place. Like a model, it remembers nothing: it goes by its prompt and its files, and talks to
# the daemon through cryo-agent.
set -eu

step() {
  sleep 0.3
  echo "$1"
  echo "- $1" >>diary.md
  sleep 0.3
}
is_done() { grep -qs "$1" diary.md; }
prompt_has() { grep -q "$1" "$CRYO_PROMPT_FILE"; }
agent() { cryo-agent "$@" >/dev/null; }

if ! is_done Mixed; then
  step "Mixed flour, water, salt and starter."
  agent hibernate --wake +2s --summary "The dough is rising."
elif ! is_done Shaped; then
  step "Shaped the dough into a round."
  agent note "Bake at 230 C."
  agent hibernate --wake +1m --summary "The loaf is proving."
elif prompt_has "already given to a session that failed"; then
  step "Rolled the top in sesame."
  agent reply "Yes, it has a sesame crust now."
  agent hibernate --wake +2s --summary "The loaf is in the oven."
elif ! prompt_has "No mail waits"; then
  step "Dropped the jar of seeds!"
  exit 1
else
  step "Took the loaf out, golden brown."
  agent hibernate --complete --summary "The bread is baked."
fi
