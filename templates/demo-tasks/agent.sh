#!/bin/sh
# Stands in for a model. It runs in the task's own working copy.
sleep 1

if [ "$CRYO_STAGE" = review ]; then
  if [ "$CRYO_TASK" = hours ] && ! grep -q Sunday hours.txt; then
    echo "The hours say nothing of Sunday."
    cryo-agent verdict changes "Say whether we open on Sunday." >/dev/null
  else
    cryo-agent verdict pass >/dev/null
  fi
  exit
fi

if grep -q '^<<<<<<<' menu.txt; then
  grep -v '^[<=>]\{7\}' menu.txt >menu.new && mv menu.new menu.txt
  echo "Kept both new lines of the menu."
  exit
fi

case "$CRYO_TASK" in
  rye) echo "Rye loaf 5" >>menu.txt && echo "Put rye on the menu." ;;
  buns) echo "Sesame bun 2" >>menu.txt && echo "Put buns on the menu." ;;
  sign) sort menu.txt >sign.txt && echo "Wrote the sign, with $(grep -c . sign.txt) breads." ;;
  hours)
    if [ -e hours.txt ]; then
      echo "Sunday: closed" >>hours.txt && echo "Added Sunday."
    else
      echo "Monday to Saturday: 7 to 14" >hours.txt && echo "Wrote the opening hours."
    fi
    ;;
esac
