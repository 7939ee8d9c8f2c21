#!/usr/bin/env bash
# usage: cases.sh PACKAGES
# What `fabtopo capture` learns from real LLDP agents and from a simulated InfiniBand subnet. It
# starts daemons and mounts over /run, so only `run` may call it, inside its namespaces. It prints
# GoogleTest's lines.
# shellcheck disable=SC2317 # the loop at the end calls the cases
set -u
(($$ == 1)) || { echo "$0: start this through test/stacks/neighbours/run" >&2 && exit 2; }
# shellcheck source=test/stacks/neighbours/network.sh
source "$(dirname "${BASH_SOURCE[0]}")/network.sh"

libraries=$(echo "$1"/usr/lib/*-linux-gnu)
export PATH=$1/usr/sbin:$1/usr/bin:$PATH LD_LIBRARY_PATH=$libraries FI_PROVIDER=tcp
work=$(mktemp -d) && cd "$work" || exit 1
trap 'rm -rf "$work"' EXIT

same() { [[ $1 == "$2" ]] || { echo "expected '$2', got '$1'" && return 1; }; }
has() { [[ $1 == *"$2"* ]] || { echo "expected '$2' in '$1'" && return 1; }; }
capture() { fabtopo capture --keep-identifiers "$@"; }

# cables [FILE]: each neighbour in a snapshot, as "NIC=NAME/ID/PORT".
cables() {
    jq -r '[.machine.health.nics[] | .name as $nic | .neighbours[]?
            | "\($nic)=\(.switch_name)/\(.switch_id)/\(.switch_port)"] | join(" ")' "$@"
}

WithoutLldpdTheyAreUnknown() {
    capture -o alone.json 2>errors
    same "$(cables alone.json)$(grep -i lldp errors)" ""
    has "$(fabtopo explain rail0 | xargs)" "Its switch is unknown"
}

EachRailHasItsSwitchPortAndMtu() {
    start_host_lldpd
    soon hears rail0 leaf1
    soon hears rail1 leaf2
    ip link set rail1 mtu 9000
    capture -o right.json
    same "$(cables right.json)" "rail0=leaf1/chassis-1/swp3 rail1=leaf2/chassis-2/swp4"
    has "$(fabtopo explain rail1 | xargs)" \
        "It is cabled to port swp4 of leaf2 (chassis-2). Its MTU is 9000 bytes for IP."
    same "$(fabtopo explain rail0 --json -i right.json | jq -c '.health | [.mtu, .neighbours[].switch_port]')" \
        '[1500,"swp3"]'
}

AnAnonymousCaptureNamesNone() {
    fabtopo capture -o anonymous.json
    same "$(grep -E 'leaf|chassis|swp' anonymous.json)" ""
    has "$(cables anonymous.json)" "rail1=null/anonymous-switch-2/anonymous-port-2"
}

# One agent has the NIC's address, as its firmware's has. The other stands for a BMC.
OtherAgentsOnThePortAreLeftOut() {
    start_agent firmware leaf1 "system hostname firmware" "system capabilities enabled bridge" \
        "lldp portidsubtype local 00:00:5e:00:53:00"
    start_agent bmc leaf1 "system hostname bmc" "system chassisid bmc" \
        "system capabilities enabled station"
    soon hears rail0 name=firmware
    soon hears rail0 name=bmc
    same "$(capture | cables)" "$(cables right.json)"
}

TwoSwitchesOnOnePortAreBothKept() {
    lldpcli -u /run/bmc.socket configure system capabilities enabled router >/dev/null
    soon hears rail0 Router.enabled=on
    has "$(capture | cables)" "rail0=bmc/bmc/"
    has "$(capture | cables)" "rail0=leaf1/chassis-1/swp3"
    for agent in bmc firmware; do lldpcli -u "/run/$agent.socket" pause >/dev/null; done
}

AnyTextInANameStaysText() {
    lldpcli -u /run/leaf2.socket configure system hostname $'odd"}\\\e[2J\x1f\n\xff\xed\xa0\x80$(id)' >/dev/null
    soon hears rail1 odd
    has "$(capture | cables)" $'rail0=leaf1/chassis-1/swp3 rail1=odd"}\\\e[2J\x1f\n'
    has "$(fabtopo explain rail1)" 'odd"}\\x1b[2J\x1f\x0a'
    lldpcli -u /run/leaf2.socket configure system hostname leaf2 >/dev/null
}

TwoSwappedCablesShowInADiff() {
    ip -n leaf1 link set swp3 down
    ip -n leaf1 link set swp3 name moving
    ip -n leaf1 link set moving netns leaf2
    ip -n leaf2 link set swp4 netns leaf1
    soon hears_nobody
    ip -n leaf1 link set swp4 name swp3 up
    ip -n leaf2 link set moving name swp4 up
    soon hears rail0 leaf2
    soon hears rail1 leaf1
    capture -o swapped.json
    fabtopo diff swapped.json >differences
    fabtopo diff anonymous.json swapped.json >differences
    has "$(<differences)" "Not compared"
    local status=0
    fabtopo diff right.json swapped.json >differences || status=$?
    same "$status" 1
    has "$(grep -A2 'NIC rail0' differences | xargs)" "leaf2; rail1 belongs there"
    has "$(grep -A2 'NIC rail1' differences | xargs)" "rail0 belongs there"
}

AHungLldpdLeavesThemUnknown() {
    kill -STOP -- "-$(<host.pid)"
    capture --timeout 6 -o hung.json 2>errors
    has "$(<errors)" "asking lldpd"
    same "$(cables hung.json)" ""
    same "$(jq '.machine.health.nics[0].mtu' hung.json)" 1500
    same "$(grep -lx lldpcli /proc/[0-9]*/comm)" ""
    rm /run/lldpd.socket
}

simulated() { LD_PRELOAD=$work/header.so:$libraries/umad2sim/libumad2sim.so SIM_HOST=host capture; }

AnInfinibandSwitchTellsItsGuidAndPort() {
    same "$(simulated | cables)" "ibsim0=leaf-a/02:00:5e:10:00:00:00:aa/17"
    tell_ibsim 'Unlink "host"[1]'
    tell_ibsim 'Link "host"[1] "leaf-b"[5]'
    same "$(simulated | cables)" "ibsim0=leaf-b/02:00:5e:10:00:00:00:bb/5"
}

ASilentSwitchIsUnknown() {
    tell_ibsim 'Error "leaf-b" 100'
    simulated >silent.json
    same "$(jq -c '.machine.health.nics[] | select(.name == "ibsim0")' silent.json)" \
        '{"name":"ibsim0","port":1}'
}

status=0
# Each case builds on those before it, and fails at its first failing command.
run_cases() {
    local name result started
    for name; do
        started=${EPOCHREALTIME/./}
        (set -e && "$name")
        # shellcheck disable=SC2181 # in a condition, the subshell would ignore `set -e`
        if (($? == 0)); then result='      OK'; else result=' FAILED ' status=1; fi
        echo "[ $result ] Neighbours.$name ($(((${EPOCHREALTIME/./} - started) / 1000)) ms)"
    done
}

set -e
enter_private_host
start_switch leaf1 chassis-1
start_switch leaf2 chassis-2
plug 0 leaf1 swp3
plug 1 leaf2 swp4
set +e
run_cases WithoutLldpdTheyAreUnknown EachRailHasItsSwitchPortAndMtu AnAnonymousCaptureNamesNone \
    OtherAgentsOnThePortAreLeftOut TwoSwitchesOnOnePortAreBothKept AnyTextInANameStaysText \
    TwoSwappedCablesShowInADiff AHungLldpdLeavesThemUnknown
start_ibsim && add_simulated_port || exit 1
run_cases AnInfinibandSwitchTellsItsGuidAndPort ASilentSwitchIsUnknown
exit "$status"
