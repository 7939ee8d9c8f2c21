#!/usr/bin/env bash
# Runs both ends of the stock fi_pingpong with these arguments, checking the data. Its control
# socket listens on every interface, so call this only inside a network namespace or a guest.
set -u
pingpong=(timeout -s KILL 120 fi_pingpong -c -I 10 "$@")

"${pingpong[@]}" &
server=$!
until [[ -n $(ss -Hltn 'sport = :47592') ]]; do
    kill -0 "$server" 2>/dev/null || exit 1
    sleep 0.05
done
if ! "${pingpong[@]}" 127.0.0.1; then
    kill "$server" 2>/dev/null
    exit 1
fi
wait "$server"
