#!/bin/sh
# The daemon runs this in the run's worktree, once the tests have passed.
set -eu

if [ -z "$(git status --porcelain)" ]; then
  echo "Nothing changed, so there is no pull request."
  exit 0
fi
git add --all
git commit --quiet --message "Update dependencies"
git push --quiet origin "$CRYO_BRANCH"
url=$(gh pr create --head "$CRYO_BRANCH" --title "Update dependencies" --body "${CRYO_SUMMARY:-The tests pass.}")
echo "$url"
