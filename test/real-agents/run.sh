#!/bin/sh
# Installs the five agent CLIs, and one that cryo knows only by ACP, outside the repository.
# Then runs the checks beside this file. Linux only.
# The CLIs and their install scripts run with an empty environment and no network but loopback,
# so they can reach no real key, login or provider. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/../.."

packages="@anthropic-ai/claude-code @openai/codex opencode-ai @google/gemini-cli @earendil-works/pi-coding-agent @qwen-code/qwen-code"
clis="${TMPDIR:-/tmp}/cryo-agent-clis-$(id -u)"
mkdir -p -m 700 "$clis"
[ -O "$clis" ] || { echo "$clis belongs to another user. Set TMPDIR to a folder of your own." >&2; exit 1; }

isolated() {
  [ "$(id -u)" = 0 ] && as_root= || as_root=--map-root-user
  env -i HOME="$clis/home" PATH="$(dirname "$(command -v node)"):/usr/bin:/bin:/usr/sbin:/sbin" REAL_AGENTS="$clis" \
    unshare --net --mount $as_root sh -ec 'ip link set lo up
      ip route add local 203.0.113.1 dev lo
      mount --bind test/real-agents/hosts /etc/hosts
      exec "$@"' sh "$@"
}

# One run at a time may change the folder.
exec 9>"$clis/lock"
flock 9

# pi needs Node 22.19. On an older one npm would pick an old pi, and say nothing.
if ! node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(major * 1000 + +minor < 22019))'; then
  if [ ! -x "$clis/node/bin/node" ]; then
    command -v micromamba >/dev/null || { echo "pi needs Node 22.19. Use that, or install micromamba to fetch it." >&2; exit 1; }
    micromamba create -q -y -p "$clis/node" -c conda-forge "nodejs>=22.19,<23"
  fi
  PATH="$clis/node/bin:$PATH"
fi

# An install serves for a day. Delete the file to look for new releases sooner.
if [ -z "$(find "$clis/installed" -mtime -1 2>/dev/null)" ] || [ ! -e "$clis/node_modules/.bin/qwen" ]; then
  npm install --prefix "$clis" --ignore-scripts --no-audit --no-fund --loglevel error $(printf '%s@latest ' $packages)
  isolated npm rebuild --prefix "$clis" --offline @anthropic-ai/claude-code opencode-ai
  npm ls --prefix "$clis" >"$clis/versions"
  mv "$clis/versions" "$clis/installed"
fi
exec 9>&-

cat "$clis/installed"
isolated node_modules/.bin/vitest run --config test/real-agents/vitest.config.ts "$@"
