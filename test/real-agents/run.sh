#!/bin/sh
# Installs the five agent CLIs outside the repository, then runs the checks beside this file. Linux only.
# The CLIs and their install scripts run with an empty environment and no network but loopback,
# so they can reach no real key, login or provider. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/../.."

packages="@anthropic-ai/claude-code @openai/codex opencode-ai @google/gemini-cli @mariozechner/pi-coding-agent"
clis="${TMPDIR:-/tmp}/cryo-real-agents-$(id -u)"
mkdir -p -m 700 "$clis"
[ -O "$clis" ] || { echo "$clis belongs to another user. Set TMPDIR to a folder of your own." >&2; exit 1; }

isolated() {
  [ "$(id -u)" = 0 ] && as_root= || as_root=--map-root-user
  env -i HOME="$clis/home" PATH="$(dirname "$(command -v node)"):/usr/bin:/bin:/usr/sbin:/sbin" REAL_AGENTS="$clis" \
    unshare --net $as_root sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

npm install --prefix "$clis" --ignore-scripts --no-audit --no-fund --loglevel error $(printf '%s@latest ' $packages)
isolated npm rebuild --prefix "$clis" --offline @anthropic-ai/claude-code opencode-ai
npm ls --prefix "$clis"
isolated node_modules/.bin/vitest run --config test/real-agents/vitest.config.ts "$@"
