#!/usr/bin/env bash
# The example stripes over both NICs of its NUMA node, on verbs and on tcp. Ends on different nodes
# meet through their backups. A plain user who runs out of locked memory is told so.
# shellcheck source=/dev/null
. "$GUEST/case.sh"
shorten_symbols

output=$(despite_rxm taskset -c 0 stripe 2)
contains "$output" "writer: host memory, verbs rails ${RXES[0]} (50%) ${RXES[1]} (50%)"
contains "$output" "writer: all 2097152 bytes of "

output=$(despite_rxm taskset -c 0 stripe 1 taskset -c 1 stripe -t)
contains "$output" "writer: all 1048576 bytes of "

output=$(FABTOPO_PROVIDER=tcp taskset -c 1 stripe 1)
contains "$output" "writer: host memory, tcp rails $(interface_of 2) (50%) $(interface_of 3) (50%)"
contains "$output" "writer: all 1048576 bytes of "

if output=$(FABTOPO_INCLUDE=${RXES[0]} as_user stripe 16 2>&1); then
    fail "16 MiB were locked under a limit of 8: $output"
fi
contains "$output" "the memlock limit is 8192 KiB for all regions together, and this one has 16384 KiB"
contains "$output" "ulimit -l"
