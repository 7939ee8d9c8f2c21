#!/usr/bin/env bash
# Under `run`, memory comes from the GPU's NUMA node, then from the other node with CPUs, and never
# from the node without CPUs, though that one is nearer.
# shellcheck source=/dev/null
. "$GUEST/case.sh"
shorten_symbols

run=(fabtopo run --gpu "${GPUS[2]}" --)

# mib_by_node MIB COMMAND...: how much of a new file of that size each node has, to the nearest 16.
mib_by_node() {
    local before after node
    shared() { for node in 0 1 2; do awk '/Shmem:/ { print $4 }' "/sys/devices/system/node/node$node/meminfo"; done; }
    mapfile -t before < <(shared)
    "${@:2}" fallocate -l "$1M" pages/file
    mapfile -t after < <(shared)
    rm pages/file
    for node in 0 1 2; do echo $((16 * ((after[node] - before[node] + 8192) / 16384))); done | xargs
}

mkdir pages
mount -t tmpfs -o size=2G pages pages
same "$(mib_by_node 32 "${run[@]}")" "0 32 0"
read -r spilt near without_cpus < <(mib_by_node 1024 "${run[@]}")
((spilt > 0 && near > spilt)) || fail "nodes 0 and 1 have $spilt and $near MiB"
same "$without_cpus" 0
read -r _ _ without_cpus < <(mib_by_node 1024 taskset -c 1)
((without_cpus > 0)) || fail "without run, too, nothing went to the node without CPUs"

# An untouched pool goes by the node that will hold it, and not by all that the policy names.
same "$("${run[@]}" pool 8 untouched | xargs)" "${RXES[2]} 0 8 ${RXES[3]} 0 8"
