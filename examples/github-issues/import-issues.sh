#!/bin/sh
# A task is an order to the agent, so only issues that you wrote become tasks. Their comments are left out.
set -eu
: "${GH_REPO:?Add the line GH_REPO=OWNER/NAME to .cryo/env, and run cryo reload.}"

numbers=$(gh issue list --author @me --label cryo --limit 200 --json number --jq '.[].number')
for number in $numbers; do
  [ -e "tasks/issue-$number.md" ] && continue
  text=$(gh issue view "$number" --json title,body --jq '.title + "\n\n" + .body')
  printf '%s\n\nThis is issue #%s.\n' "$text" "$number" | cryo-agent task add --id "issue-$number" -
done
