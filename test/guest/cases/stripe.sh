#!/usr/bin/env bash
# The example stripes over both NICs of its NUMA node, on verbs and on tcp. A plain user who runs
# out of locked memory is told so.
# shellcheck source=/dev/null
. "$GUEST/case.sh"
shorten_symbols

output=$(stripe 2)
rails=$(sed -n 's/^writer: host memory, verbs rails //p' <<<"$output")
[[ $rails == "${RXES[*]:0:2}" ]] || same "$rails" "${RXES[*]:2:2}"
contains "$output" "target: host memory, verbs rails $rails"
contains "$output" "target: all 2097152 bytes of 8 pieces are right"

output=$(taskset -c 0 stripe 1)
contains "$output" "writer: host memory, verbs rails ${RXES[*]:0:2}"

output=$(FABTOPO_PROVIDER=tcp taskset -c 1 stripe 1)
contains "$output" "writer: host memory, tcp rails $(interface_of 2) $(interface_of 3)"
contains "$output" "target: all 1048576 bytes of 4 pieces are right"

if output=$(as_user stripe 16 2>&1); then fail "16 MiB were locked under a limit of 8: $output"; fi
contains "$output" "the memlock limit is 8192 KiB for all regions together, and this one has 16384 KiB"
contains "$output" "ulimit -l"
