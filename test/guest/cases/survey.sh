#!/usr/bin/env bash
# A survey over verbs, between two ends that share the guest's NICs under two host names.
# shellcheck source=/dev/null
. "$GUEST/case.sh"
shorten_symbols

# An emulated machine's rates say nothing, so a rail may count as slow.
FABTOPO_HOST_ID=a fabtopo survey --json --timeout 60 --include "${RXES[0]},${RXES[2]}" -o found -- \
    env FABTOPO_HOST_ID=b fabtopo survey --peer >survey.json || (($? == 1))
same "$(jq -c '[.faults[], .unfinished[] | select(.kind != "slow")]' survey.json)" '[]'
same "$(jq -r '.hosts[0].provider' survey.json)" verbs
same "$(jq -r '[.reach[] | select(.local == .remote and .gbps > 0 and .together_gbps > 0) | .local] | join(" ")' survey.json)" \
    "${RXES[0]} ${RXES[2]}"
contains "$(<found)" '"reached":"rails"'
