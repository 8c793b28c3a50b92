#!/usr/bin/env bash
# record.sh COMMIT builds that release, and has it write test/fixtures/release/COMMIT anew.
# CRYO_RELEASE may name a checkout of it that is built already.
set -euo pipefail
cd "$(dirname "$0")/../.."

COMMIT=${1:?Name a release, such as 716b2ae}
shift

if [ -z "${CRYO_RELEASE:-}" ]; then
  CRYO_RELEASE=$(mktemp -d)
  trap 'rm -rf "$CRYO_RELEASE"' EXIT
  git archive "$COMMIT" | tar -x -C "$CRYO_RELEASE"
  (cd "$CRYO_RELEASE" && npm run --silent build)
fi
CRYO_RELEASE=$CRYO_RELEASE npx vitest run --config test/release/vitest.config.ts "$COMMIT" "$@"
