#!/usr/bin/env bash
# Each GPU gets the Soft-RoCE device under its own switch, for root and for a plain user.
# shellcheck source=/dev/null
. "$GUEST/case.sh"

fabtopo map -v
fabtopo map --json >root.json
same "$(jq -r .provider root.json)" verbs
same "$(jq '.accelerators | length' root.json)" "${#GPUS[@]}"
for s in "${!GPUS[@]}"; do
    same "$(jq -r ".accelerators[$s] | [.pci, .numa, (.rails[] | .name, .pci, .path)] | join(\" \")" root.json)" \
        "${GPUS[s]} $((s / 2)) ${RXES[s]} ${NICS[s]} PIX"
done
same "$(jq -r '[.nics[] | select(.usable) | .network] | join(" ")' root.json)" "roce roce roce roce"
same "$(jq -r '[.numa_nodes[] | [.rails[].name] | join("+")] | join(" ")' root.json)" \
    "${RXES[0]}+${RXES[1]} ${RXES[2]}+${RXES[3]} ${RXES[2]}+${RXES[3]}"

as_user fabtopo map --json | diff root.json -

# Under tcp the same ports go by their interfaces' names.
same "$(fabtopo map -p tcp --json | jq -r '[.accelerators[].rails[].name] | join(" ")')" \
    "$(for s in "${!GPUS[@]}"; do interface_of "$s"; done | xargs)"

# A plain user learns a port's MTUs and GIDs, and its driver's version.
as_user fabtopo explain "${RXES[0]}" --json | jq .health >health.json
same "$(jq -c '[.mtu, .rdma_mtu, .driver, .driver_version]' health.json)" "[1500,1024,\"e1000e\",\"$(uname -r)\"]"
index=$(jq '.gids[] | select(.address == "ipv4" and .roce_version == 2).index' health.json)
same "$(<"/sys/class/infiniband/${RXES[0]}/ports/1/gids/$index")" 0000:0000:0000:0000:0000:ffff:c000:0201
same "$(jq -r '[.gids[].interface] | unique[]' health.json)" "$(interface_of 0)"
