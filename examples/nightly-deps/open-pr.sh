#!/bin/sh
# The daemon runs this in the run's worktree, once the tests have passed.
set -eu

git add --all
git diff --cached --quiet || git commit --quiet --message "Update dependencies"
# The agent may have made commits of its own.
commits=$(git rev-list --count origin/HEAD..HEAD)
if [ "$commits" = 0 ]; then
  echo "Nothing changed, so there is no pull request."
  exit 0
fi
git push --quiet origin "HEAD:refs/heads/$CRYO_BRANCH"
url=$(gh pr create --head "$CRYO_BRANCH" --title "Update dependencies" --body "${CRYO_SUMMARY:-The tests pass.}")
echo "$url"
