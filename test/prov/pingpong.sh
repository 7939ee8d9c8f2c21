#!/usr/bin/env bash
# Runs both ends of the stock fi_pingpong with these arguments, checking the data. Its control
# socket listens on every interface, so call this only inside a network namespace or a guest.
# Exits with 3 if one end succeeds and the other then does not end.
set -u
pingpong=(timeout -s KILL 120 fi_pingpong -c -I 10 "$@")

"${pingpong[@]}" &
server=$!
until [[ -n $(ss -Hltn 'sport = :47592') ]]; do
    kill -0 "$server" 2>/dev/null || exit 1
    sleep 0.05
done
"${pingpong[@]}" 127.0.0.1 &
client=$!

# Each `timeout` leads a process group of its own.
stop() {
    kill -KILL -- "-$server" "-$client" 2>/dev/null
    exit "$1"
}
is_running() { kill -0 "$1" 2>/dev/null; }

while is_running "$server" && is_running "$client"; do sleep 0.1; done
if is_running "$server"; then first=$client last=$server; else first=$server last=$client; fi
wait "$first" || stop 1
for ((tenths = 0; tenths < 200; ++tenths)); do
    is_running "$last" || break
    sleep 0.1
done
if is_running "$last"; then stop 3; fi
wait "$last" || exit 1
