#!/usr/bin/env bash
# What every case sources. `run` says how to write one.
# shellcheck disable=SC2034 # the cases use the variables
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR

# By switch. Switches 0 and 1 are on NUMA node 0. The names are out of order, so that pairing by
# name fails.
ROOT_PORTS=(0000:40:00.0 0000:40:01.0 0000:80:00.0 0000:80:01.0)
NICS=(0000:43:00.0 0000:47:00.0 0000:83:00.0 0000:87:00.0)
GPUS=(0000:44:00.0 0000:48:00.0 0000:84:00.0 0000:88:00.0)
RXES=(rxe2 rxe0 rxe3 rxe1)
ADDRESSES=(192.0.2.1 192.0.2.65 192.0.2.129 192.0.2.193)

# interface_of SWITCH
interface_of() { basename "/sys/bus/pci/devices/${NICS[$1]}"/net/*; }

# port_is SWITCH ACTIVE|DOWN
port_is() { [[ $(<"/sys/class/infiniband/${RXES[$1]}/ports/1/state") == *": $2" ]]; }

# is_ready SWITCH: Soft-RoCE reports an active port seconds before its interface has a carrier.
is_ready() {
    port_is "$1" ACTIVE && [[ $(<"/sys/class/net/$(interface_of "$1")/operstate") == up ]]
}

# wait_for COMMAND...: until it succeeds, for a minute at most.
wait_for() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out: $*"
        sleep 0.2
    done
}

# as_user COMMAND...: as nobody, with the kernel's default limit of 8 MiB of locked memory.
as_user() {
    HOME=/nonexistent prlimit --memlock=8388608 \
        setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

# Every start of libfabric searches the kernel's symbols for these, which takes seconds here.
shorten_symbols() {
    grep -E 'peer_mem|dmabuf' /proc/kallsyms >kallsyms
    mount --bind kallsyms /proc/kallsyms
}

# despite_rxm COMMAND...: rxm may crash when a connection closes, as pingpong.sh tells. Only such a
# run is repeated.
despite_rxm() {
    local try
    for try in 1 2 3; do
        "$@" 2>errors && return
        [[ $(grep -A 1 'terminated with signal 11' errors) == */libfabric.so.1\(* ]] || break
    done
    fail "try $try: $(<errors)"
}

fail() {
    echo "$*" >&2
    exit 1
}

# same ACTUAL EXPECTED
same() { [[ $1 == "$2" ]] || fail "expected: $2"$'\n'"     got: $1"; }

# contains TEXT PART
contains() { [[ $1 == *"$2"* ]] || fail "expected a part: $2"$'\n'"in: $1"; }
