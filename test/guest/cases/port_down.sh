#!/usr/bin/env bash
# A port that is taken down leaves the plan, with its reason, and returns when it is up again.
# shellcheck source=/dev/null
. "$GUEST/case.sh"

rails() { jq -r '[.accelerators[] | [.rails[].name] | join("+")] | join(" ")' "$1"; }

# After its interface has been down, a Soft-RoCE device completes no write until it is made anew.
restore() {
    ip link set "$interface" up
    rdma link delete "${RXES[1]}"
    rdma link add "${RXES[1]}" type rxe netdev "$interface"
    wait_for is_ready 1
    chmod a+rw /dev/infiniband/*
}

interface=$(interface_of 1)
fabtopo map --json >before.json
trap restore EXIT
ip link set "$interface" down
wait_for port_is 1 DOWN

fabtopo map --json >down.json
same "$(rails down.json)" "${RXES[0]} ${RXES[0]} ${RXES[2]} ${RXES[3]}"
same "$(jq -r ".nics[] | select(.name == \"${RXES[1]}\") | \"\(.usable): \(.reason)\"" down.json)" \
    "false: its port is down"

ip link set "$interface" up
wait_for is_ready 1
fabtopo map --json | diff before.json -
