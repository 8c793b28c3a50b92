#!/usr/bin/env bash
# Tries the last commit as a user would get it: from a fresh clone, from a tarball and from a git URL.
# It needs the npm registry, and so is not part of `npm test`.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# npm hands its own settings down to scripts, and they would aim the installs below at the checkout.
unset npm_config_local_prefix npm_config_prefix npm_config_global_prefix INIT_CWD
PATH=$(tr : '\n' <<<"$PATH" | grep -v node_modules/.bin | paste -sd: -)
export TMPDIR=$work XDG_STATE_HOME=$work/state CRYO_NO_SERVICE=1

step() { printf '\n== %s\n' "$1"; }

try_install() (
  prefix=$work/$1
  PATH=$prefix/bin:$PATH
  test "$(command -v cryo)" = "$prefix/bin/cryo"
  cryo demo | grep "plan is complete"

  mkdir "$prefix/chamber" && cd "$prefix/chamber"
  git init --quiet
  cryo init --agent "sh -c 'cryo-agent reply pong && cryo-agent hibernate --complete'" >/dev/null
  git check-ignore --quiet timer.json
  cryo send ping >/dev/null
  cryo tick
  cryo receive | grep pong
  cryo-agent time >/dev/null
  cryo-gh --help >/dev/null
  cryo-zulip --help >/dev/null
  cryo completion bash | bash -n

  for name in $(git -C "$checkout" ls-tree --name-only HEAD:examples); do
    cryo -C "$prefix/$name" init --example "$name" --agent sh >/dev/null 2>&1
    git -C "$checkout" ls-tree -r "HEAD:examples/$name" | while read -r mode _ _ file; do
      test -f "$prefix/$name/$file"
      if [ "$mode" = 100755 ]; then test -x "$prefix/$name/$file"; fi
    done
    echo "example $name is whole"
  done

  cd "$prefix/lib"
  node --input-type=module -e 'import { connect } from "cryo-supervisor"; connect(".").close()'
  node -e 'require.resolve("node-notifier", { paths: ["node_modules/cryo-supervisor"] })'
)

step "npm start in a fresh clone"
git clone --quiet "$checkout" clone
(cd clone && npm start | grep "plan is complete")

step "installed from npm pack, with the clone gone"
(cd clone && npm pack --silent --pack-destination "$work" >/dev/null)
rm -rf clone
npm install --global --silent --prefix "$work/packed" "$work"/cryo-supervisor-*.tgz
try_install packed

step "installed from a fresh clone as the README says, with the clone gone"
git clone --quiet "$checkout" clone
(cd clone && npm install --global --silent --install-links --prefix "$work/cloned" .)
rm -rf clone
try_install cloned

step "installed from a git URL"
npm install --global --silent --install-links --prefix "$work/git" "git+file://$checkout"
try_install git

step "all passed"
