#!/usr/bin/env bash
# usage: cut_rail.sh RAIL CUT RESTORE STRIPE [ARGUMENT...]
# Lets the example STRIPE repeat its transfer, and prints its output. Once RAIL is in use, it
# runs the shell command CUT. Once a transfer has ended without RAIL, it runs RESTORE. It succeeds
# if a whole transfer then goes over RAIL again.
set -euo pipefail
rail=$1 cut=$2 restore=$3

coproc stripe { exec "$4" -l "${@:5}"; }
# shellcheck disable=SC2154 # coproc sets it
writer=$stripe_PID input=${stripe[1]}
exec {output}<&"${stripe[0]}"
trap 'kill -KILL "$writer" 2>/dev/null' EXIT

# await PATTERN [UNWANTED]: copies lines up to one that matches the first, and not the second.
await() {
    local line deadline=$((SECONDS + 100))
    while ((SECONDS < deadline)) && read -r -t 100 line <&"$output"; do
        echo "$line"
        if [[ $line =~ $1 && ! $line =~ ${2:-^$} ]]; then return; fi
    done
    echo "the writer did not say '$1'" >&2
    exit 1
}

await 'are right'
await " rails.* $rail "
await 'are right'
sh -ec "$cut"
await ' rails ' " $rail "
await 'are right'
sh -ec "$restore"
await " rails.* $rail "
await 'are right'
await 'are right'

exec {input}>&-
cat <&"$output"
trap - EXIT
wait "$writer"
