# shellcheck shell=bash
# The switches, cables and daemons of cases.sh. All their state is in the current folder.

# soon COMMAND...: waits until it succeeds, for half a minute at most.
soon() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "timed out: $*" && return 1; }
        sleep 0.05
    done
}

# Hides the machine's /run, and so any lldpd of its own, and adds the user that lldpd needs.
enter_private_host() {
    mount -t tmpfs tmpfs /run
    mount -t sysfs sysfs /sys
    mkdir /run/lldpd
    printf '%s\n' root:x:0:0::/:/bin/sh _lldpd:x:990:990::/run/lldpd:/bin/false >passwd
    printf '%s\n' root:x:0: _lldpd:x:990: >group
    mount --bind passwd /etc/passwd
    mount --bind group /etc/group
    ip link set lo up
}

# start_agent NAME NAMESPACE SETTING...: an lldpd that only sends, with these `configure` settings.
start_agent() {
    printf 'configure %s\n' "lldp status tx-only" "${@:3}" >"$1.conf"
    ip netns exec "$2" lldpd -d -u "/run/$1.socket" -L "$(command -v lldpcli)" -O "$PWD/$1.conf" \
        >"$1.log" 2>&1 &
}

# start_switch NAME CHASSIS_ID
start_switch() {
    ip netns add "$1"
    start_agent "$1" "$1" "system hostname $1" "system chassisid $2" \
        "system capabilities enabled bridge" "lldp portidsubtype ifname"
}

# plug NUMBER SWITCH PORT: gives the host an interface railNUMBER, with a cable to that port.
plug() {
    ip link add "rail$1" address "00:00:5e:00:53:0$1" type veth peer name "$3" netns "$2"
    ip address add "192.0.2.$(($1 * 64 + 1))/26" dev "rail$1"
    ip link set "rail$1" up
    ip -n "$2" link set "$3" up
}

# The host's lldpd only listens, at the socket where lldpcli looks by default. host.pid has its
# process group.
start_host_lldpd() {
    echo >host.conf
    setsid lldpd -d -r -L "$(command -v lldpcli)" -O "$PWD/host.conf" >host.log 2>&1 &
    echo $! >host.pid
}

# hears INTERFACE TEXT: has the agents send now, and tells whether the host's lldpd has that text.
hears() {
    local socket
    for socket in /run/*.socket; do lldpcli -u "$socket" update >/dev/null 2>&1; done
    lldpcli -f keyvalue show neighbors ports "$1" 2>/dev/null | grep -aqF "$2"
}

# lldpd forgets a port's neighbours a second after its link has gone down.
hears_nobody() { [[ -z $(lldpcli -f keyvalue show neighbors) ]]; }

# A subnet of two switches, in which this host's port leads to port 17 of the first. Its console is
# descriptor 9.
start_ibsim() {
    cat >subnet <<'END'
Hca 1 "host"
[1] "leaf-a"[17]

switchguid=0x02005e10000000aa
Switch 36 "leaf-a"
[17] "host"[1]

switchguid=0x02005e10000000bb
Switch 36 "leaf-b"
END
    mkfifo console
    exec 9<>console
    stdbuf -oL ibsim -s subnet <&9 >ibsim.log 2>&1 &
    soon grep -sq 'simulator ready' ibsim.log
}

# tell_ibsim COMMAND: returns once it has been carried out.
tell_ibsim() {
    printf '%s\n' "$1" "#done $1" >&9
    soon grep -qF "#done $1" ibsim.log
}

# ibsim's library takes the place of /dev/infiniband/umad0, and this adds the kernel's files.
add_simulated_port() {
    local port=/sys/class/infiniband/ibsim0/ports/1 node=/sys/class/infiniband_mad/umad0
    mount -t tmpfs tmpfs /sys/class
    mkdir -p "$port" "$node"
    echo '4: ACTIVE' >"$port/state"
    echo InfiniBand >"$port/link_layer"
    echo ibsim0 >"$node/ibdev"
    echo 1 >"$node/port"
    # Where the kernel goes by IB_USER_MAD_ENABLE_PKEY, that library asks libibumad for the size of
    # a packet's header, and libibumad knows it only of ports that it has opened itself.
    cc -shared -fPIC -o header.so -x c - <<'END'
#include <stddef.h>
#include <rdma/ib_user_mad.h>
size_t umad_size(void) { return sizeof(struct ib_user_mad_hdr); }
void *umad_get_mad(void *packet) { return (char *)packet + umad_size(); }
END
}
