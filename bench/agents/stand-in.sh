#!/bin/sh
# The agent of every tool: stand-in.sh ROLE [SECONDS]. It reads the prompt, takes its time, and plays the role.
set -e
log=$HOME/calls.log
prompt=$(cat)
echo "start $1" >>"$log"

# The call with the number in this file hangs until the file is gone, so that its caller can be killed meanwhile.
if [ -f "$HOME/hang" ] && [ "$(grep -c start "$log")" = "$(cat "$HOME/hang")" ]; then
  while [ -f "$HOME/hang" ]; do sleep 0.02; done
  exit 1
fi
[ -z "$2" ] || sleep "$2"

commit() {
  git add --all
  git commit --quiet --message "$1"
}

case $1 in
count)
  count=$(cat count.txt)
  if [ "$count" -lt 3 ]; then
    echo $((count + 1)) >count.txt
    commit Count
  fi
  echo Counted.
  ;;
judge)
  if [ "$(cat count.txt)" = 3 ]; then
    echo '{"verdict":"pass","summary":"It is three.","findings":[]}'
  else
    echo '{"verdict":"request_changes","summary":"Too low.","findings":[{"severity":"high","file":"count.txt","line":1,"message":"It is not three yet."}]}'
  fi
  ;;
feature)
  name=$(echo "$prompt" | grep -o 'feature-[0-9]' | head -n 1)
  echo "$name" >"$name.txt"
  commit "$name"
  echo Added.
  ;;
pass) echo '{"verdict":"pass","summary":"Fine.","findings":[]}' ;;
answer) echo Answered. ;;
edit)
  echo "$prompt $$" >>count.txt
  echo Edited.
  ;;
esac
echo "end $1" >>"$log"
