# shellcheck shell=bash
# A Slurm cluster of one node with 8 GPUs, for a namespace with only loopback. Sourcing it enters a
# temporary folder.
(($$ == 1)) || { echo "$0: start this through test/stacks/slurm/run" >&2 && exit 2; }
suite=Slurm
# shellcheck source=test/stacks/expect.sh
source "$(dirname "${BASH_SOURCE[0]}")/../expect.sh"
work=$(mktemp -d) && cd "$work" || exit 1
trap 'rm -rf "$work"' EXIT

# Each GPU shares a switch with one NIC. GPUs 0 to 3 are on NUMA node 0, and the rest on node 1.
print_nccl_xml() {
    local gpu
    echo '<system version="1">'
    for gpu in {0..7}; do
        ((gpu % 4)) || echo "<cpu numaid=\"$((gpu / 4))\">"
        echo "<pci busid=\"0000:${gpu}1:00.0\" class=\"0x060400\">
                <pci busid=\"0000:${gpu}3:00.0\" class=\"0x030200\" vendor=\"0x10de\"/>
                <pci busid=\"0000:${gpu}4:00.0\" class=\"0x020700\">
                  <nic><net name=\"mlx5_$gpu\" port=\"1\" speed=\"400000\"/></nic></pci></pci>"
        ((gpu % 4 < 3)) || echo '</cpu>'
    done
    echo '</system>'
}

# print_snapshot CPUS CPUS: that machine as a snapshot, with these CPUs on its two NUMA nodes.
print_snapshot() {
    print_nccl_xml | fabtopo capture -i - |
        sed -E "/\"numa_nodes\"/,/\]/ { s/\"id\": 0,/& \"cpus\": \"$1\",/; s/\"id\": 1,/& \"cpus\": \"$2\",/ }"
}

# start_slurm PACKAGES NODE...: NODE describes it in slurm.conf. The current folder has gres.conf, and
# takes the state.
start_slurm() {
    local plugins tenths
    plugins=$(echo "$1"/usr/lib/*/slurm-wlm)
    export PATH=$1/usr/sbin:$1/usr/bin:$PATH SLURM_CONF=$PWD/slurm.conf
    export LD_LIBRARY_PATH=$plugins:${plugins%/*}
    ip link set lo up
    # Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
    ip address add 127.0.0.2/8 dev lo
    hostname localhost
    mkdir state spool
    touch plugstack.conf
    cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
PluginDir=$plugins
PlugStackConfig=$PWD/plugstack.conf
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 ${*:2}
PartitionName=all Nodes=localhost Default=YES
END
    slurmctld -D >slurmctld.log 2>&1 &
    slurmd -D -d "$1/usr/sbin/slurmstepd" >slurmd.log 2>&1 &
    for ((tenths = 0; tenths < 200; ++tenths)); do
        [[ $(sinfo -h -o %T 2>&1) != idle ]] || return 0
        sleep 0.1
    done
    tail -n 20 slurmctld.log slurmd.log
    return 1
}
