#!/bin/sh
# Installs what the virtual machine needs, builds its image and version 0.2.0 once, and runs the checks.
# It needs Debian or Ubuntu on x86-64, and root or sudo the first time. This machine's own service manager is never used.
set -eu
RELEASE=07b6539
export CRYO_VM_CACHE="${CRYO_VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cryo-systemd-test}"
PATH=$PATH:/usr/sbin:/sbin
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
mkdir -p "$CRYO_VM_CACHE"

for tool in mmdebstrap qemu-system-x86_64 mke2fs; do
  command -v $tool >/dev/null && continue
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    mmdebstrap debian-archive-keyring qemu-system-x86 e2fsprogs
done

if ! cmp -s test/systemd/image.sh "$CRYO_VM_CACHE/image.sh"; then
  as_root sh test/systemd/image.sh "$CRYO_VM_CACHE"
  cp test/systemd/image.sh "$CRYO_VM_CACHE/"
fi

release=$CRYO_VM_CACHE/release
if [ ! -d "$release" ]; then
  rm -rf "$release.new" && mkdir "$release.new"
  git archive $RELEASE | tar -x -C "$release.new"
  (cd "$release.new" && npm ci --silent --ignore-scripts && npm run --silent build && rm -rf node_modules)
  mv "$release.new" "$release"
fi

exec npx vitest run --config test/systemd/vitest.config.ts "$@"
