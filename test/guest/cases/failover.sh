#!/usr/bin/env bash
# The example carries on over verbs while a rail loses all its packets with its link up, and takes
# the rail back afterwards.
# shellcheck source=/dev/null
. "$GUEST/case.sh"
shorten_symbols

# Each rail is a veth pair with a device at both ends. Rules that come before the table of local
# addresses make the packets cross it.
remove_rails() {
    ip rule add pref 0 lookup local
    ip rule delete pref 100
    for n in 0 1; do
        rdma link delete "writer$n" && rdma link delete "target$n" && ip link delete "near$n"
        ip rule delete pref 10 && ip rule delete pref 10
    done
}
# add_end INTERFACE DEVICE ADDRESS OTHER_ADDRESS
add_end() {
    ip address add "$3/24" dev "$1"
    echo 1 >"/proc/sys/net/ipv4/conf/$1/accept_local"
    wait_for grep -qx up "/sys/class/net/$1/operstate"
    table=$((${table:-10} + 1))
    ip route add "$4" dev "$1" table "$table"
    ip rule add pref 10 iif lo from "$3" to "$4" lookup "$table"
    rdma link add "$2" type rxe netdev "$1"
}
ip rule add pref 100 lookup local
ip rule delete pref 0
for n in 0 1; do
    ip link add "near$n" up mtu 4200 type veth peer name "far$n" mtu 4200
    ip link set "far$n" up
    add_end "near$n" "writer$n" "198.18.$n.1" "198.18.$n.2"
    add_end "far$n" "target$n" "198.18.$n.2" "198.18.$n.1"
done
trap remove_rails EXIT

# The packets go to a station that does not exist.
cut_second_rail() {
    ip neighbour flush dev near1 nud permanent
    FABTOPO_INCLUDE='writer*' "$GUEST/cut_rail.sh" writer1 \
        'ip neighbour replace 198.18.1.2 lladdr 02:00:00:00:00:99 dev near1' \
        'ip neighbour delete 198.18.1.2 dev near1' \
        stripe 1 env FABTOPO_INCLUDE='target*' stripe -t >output && return
    tail -n 20 output >&2
    return 1
}
despite_rxm cut_second_rail
grep -q "verbs rails writer0 (100%)" output
grep -q "the target has fenced" output
(($(</sys/class/net/far1/statistics/rx_bytes) > 100000))
