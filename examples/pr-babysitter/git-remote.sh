#!/bin/sh
# git, logged in to GitHub, as in ./git-remote.sh push. In the sandbox GIT_LOGIN holds a stand-in, which is swapped
# on the way. That needs it in the header as it is, so the variable has the login already encoded.
[ -n "${GIT_LOGIN:-}" ] || exec git "$@"
exec git -c "http.https://github.com/.extraHeader=Authorization: Basic $GIT_LOGIN" \
  -c url.https://github.com/.insteadOf=git@github.com: "$@"
