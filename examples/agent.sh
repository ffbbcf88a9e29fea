#!/bin/sh
# The smallest agent: it shows a prompt, and takes one paste and one Enter. agent.toml is its profile.
stty raw -echo
printf '\033[?2004h> '
start=$(printf '\033[200~') end=$(printf '\033[201~') return=$(printf '\r') text=
next() { byte=$(dd bs=1 count=1 2>/dev/null; echo .) && text=$text${byte%.}; }
until [ "${text%"$end"}" != "$text" ]; do next; done
text=${text#"$start"} text=${text%"$end"}
printf '[pasted %s lines]' "$(echo "$text" | grep -c '')"
until [ "${text%"$return"}" != "$text" ]; do next; done
printf '\r\033[K%s\r\n> ' "$(printf %s "$text" | sed 's/$/\r/')"
exec cat
