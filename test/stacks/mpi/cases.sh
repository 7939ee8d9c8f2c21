#!/usr/bin/env bash
# usage: test/prov/veth_rails.sh RATE,RATE,RATE cases.sh BUILD_DIR
# Which rails an unchanged MPI program uses. It prints GoogleTest's lines.
set -u
build=$1 source=$(dirname "$(realpath "$0")")
run=("$build/fabtopo" run)
suite=Mpi
# shellcheck source=test/stacks/expect.sh
source "$source/../expect.sh"

# busy_rails NETMOD [WRAPPER...]: how many rails carried a fifth of the message or more.
# shellcheck disable=SC2317 # `expect` calls it
busy_rails() {
    "$source/job" "$build" "$1" 6 "${@:2}" | awk '{ print ($2 >= 20) + ($3 >= 20) + ($4 >= 20) }'
}

# The domain of the real lnx, which is in conda-forge's libfabric.
# shellcheck disable=SC2317
domain_of_lnx() {
    eval "$("$build/fabtopo" export lnx -i "$build/stacks/mpi/ucx.xml")"
    LD_LIBRARY_PATH=$build/conda/lib fi_info -p lnx -c FI_TAGGED | sed -n 's/^ *domain: //p'
}

# libfabric's real efa, over the stand-ins of test/stacks/efa. Rank 0 loses one of its two EFAs.
# shellcheck disable=SC2317
with_a_lost_efa() {
    local here=$build/stacks/mpi printed
    printed=$(LD_LIBRARY_PATH=$build/conda/lib timeout -s KILL 100 "$build/test/hardware/on_efa_server" nvidia '' \
        env FABTOPO_EXCLUDE=rdmap20s0 MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=efa MPIR_CVAR_NOLOCAL=1 \
        FI_EFA_ENABLE_SHM_TRANSFER=0 MPIR_CVAR_DEBUG_SUMMARY=1 \
        "$here/mpich/bin/mpiexec" -n 2 "${run[@]}" --per-rank -- "$here/stream" 4) &&
        echo "$(sed -n 's/^num_nics: //p' <<<"$printed") NICs, right bytes"
}

expect MpichOnLibfabricUsesOneRailAlone 1 busy_rails ofi
expect MpichOnLibfabricUsesAllUnderRun 3 busy_rails ofi "${run[@]}" --per-rank --
expect MpichOnUcxUsesAllUnderRun 3 busy_rails ucx "${run[@]}" --
expect MpichRunsOnEfaWhereOneRankHasLostARail "2 NICs, right bytes" with_a_lost_efa
expect LnxLinksAllRails shm+rail0+rail1+rail2 domain_of_lnx
exit "$status"
