#!/usr/bin/env bash
# Tries the last commit as a user would get it: from a fresh clone, from a tarball and from a git URL.
# It is built on the Node in PATH, and then run on each supported one, from conda-forge.
# It needs micromamba, the npm registry and the sandbox's programs, and so is not part of `npm test`.
set -euo pipefail

NODES=(20.19 22 24)
if ! command -v micromamba >/dev/null; then
  echo "micromamba is not on PATH. It fetches Node ${NODES[*]} from conda-forge: https://mamba.readthedocs.io" >&2
  exit 1
fi

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
clean_up() {
  "$work/packed/bin/cryo" ps --kill-all >/dev/null 2>&1 || true
  rm -rf "$work"
}
cd "$work"

# npm hands its own settings down to scripts, and they would aim the installs below at the checkout.
unset npm_config_local_prefix npm_config_prefix npm_config_global_prefix INIT_CWD
PATH=$(tr : '\n' <<<"$PATH" | grep -v node_modules/.bin | paste -sd: -)
export TMPDIR=$work XDG_STATE_HOME=$work/state CRYO_NO_SERVICE=1
# Only now, so that it stops no chamber but this script's.
trap clean_up EXIT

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

await() {
  for _ in $(seq 600); do
    if eval "$1" 2>/dev/null; then return; fi
    sleep 0.1
  done
  echo "Gave up waiting for: $1" >&2
  cat cryo.log >&2
  return 1
}

# The helper, its proxy and its swap of a secret, with a Node that lies in a hidden folder.
try_sandbox() (
  mkdir -p "$1/sandboxed" && cd "$1/sandboxed"
  echo private >../private
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost \
    -keyout ../key.pem -out ../cert.pem 2>/dev/null
  node -e 'const server = https.createServer({ key: fs.readFileSync("../key.pem"), cert: fs.readFileSync("../cert.pem") },
    (request, response) => response.end(String(request.headers.token === "dummy-0123456789")))
    .listen(0, "127.0.0.1", () => fs.writeFileSync("port", String(server.address().port)))' &
  trap "kill $!" EXIT
  await "[ -s port ]"
  cat >agent.sh <<'AGENT'
swapped=$(curl -sS -H "token: $TOKEN" "https://localhost:$(cat port)")
cryo-agent reply "Node $(node --version), swapped $swapped, sees $(cat ../private || echo nothing), $(env | grep -c dummy-) keys"
cryo-agent hibernate --complete
AGENT
  printf '%s\n' 'agent = "sh agent.sh"' 'permissions = "sandbox"' "secrets.TOKEN = [\"localhost:$(cat port)\"]" >cryo.toml
  echo "Answer the mail." >plan.md
  cryo send ping >/dev/null
  TOKEN=dummy-0123456789 NODE_EXTRA_CA_CERTS=$1/cert.pem cryo tick
  cryo receive | grep -F "Node $(node --version), swapped true, sees nothing, 0 keys"
)

# The README's real chamber, with a script as its agent, and then an upgrade in mid-session.
try_node() (
  prefix=$work/node-$1
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "nodejs=$1" >/dev/null
  PATH=$prefix/bin:$PATH
  node --version | grep "^v$1\."
  npm install --global --silent --prefix "$prefix" "$work/old.tgz"
  test "$(command -v cryo)" = "$prefix/bin/cryo"
  cryo demo | grep "plan is complete"
  try_sandbox "$work/sandbox-$1"

  mkdir "$prefix/my-job" && cd "$prefix/my-job"
  cat >agent.sh <<'AGENT'
while [ -f hold ]; do touch holding; sleep 0.1; done
cryo-agent reply "All is well on $(cryo-agent --version)"
cryo-agent hibernate --wake +1h
AGENT
  cryo init --agent "sh agent.sh" >/dev/null
  echo "Answer the mail." >plan.md
  cryo start >/dev/null
  cryo send "How is it going?" --wait | grep "All is well"
  await 'cryo status | grep "Next wake"'

  touch hold
  cryo send "And now?" >/dev/null
  await "[ -f holding ]"
  npm install --global --silent --prefix "$prefix" "$work/new.tgz"
  cryo pause && cryo resume
  rm hold
  await '[ "$(grep -c "Daemon: started" cryo.log)" = 2 ] && cryo status --json | grep -q "\"running\": *true"'
  cryo send "And since the upgrade?" --wait | grep "All is well on $NEW_VERSION"
  cryo history --json | node -e 'assert(JSON.parse(fs.readFileSync(0)).every(({ outcome }) => outcome === "ok"))'
  cryo stop
)

step "npm start in a fresh clone"
git clone --quiet "$checkout" clone
(cd clone && npm start | grep "plan is complete")

step "installed from npm pack, with the clone gone"
NEW_VERSION=999.0.0
(cd clone && npm pack --silent >/dev/null && mv ./*.tgz "$work/old.tgz")
(cd clone && npm pkg set "version=$NEW_VERSION" && npm pack --silent >/dev/null && mv ./*.tgz "$work/new.tgz")
rm -rf clone
npm install --global --silent --prefix "$work/packed" "$work/old.tgz"
try_install packed

for version in "${NODES[@]}"; do
  step "built on $(node --version), run and upgraded on Node $version"
  try_node "$version"
done

step "installed from a fresh clone as the README says, with the clone gone"
git clone --quiet "$checkout" clone
(cd clone && npm install --global --silent --install-links --prefix "$work/cloned" .)
rm -rf clone
try_install cloned

step "installed from a git URL"
npm install --global --silent --install-links --prefix "$work/git" "git+file://$checkout"
try_install git

step "all passed"
