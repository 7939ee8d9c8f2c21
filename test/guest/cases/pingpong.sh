#!/usr/bin/env bash
# The stock tools over verbs: the provider lists a process's own NIC first, and fi_pingpong passes
# through the provider and through the hook. Over verbs it registers its buffers.
# shellcheck source=/dev/null
. "$GUEST/case.sh"
shorten_symbols

domains() { fi_info "$@" | awk '$1 == "domain:" && !seen[$2]++ { print $2 }' | xargs; }

for rank in 0 3; do
    all=$(LOCAL_RANK=$rank CUDA_DEVICE_ORDER=PCI_BUS_ID domains -p 'verbs;ofi_fabtopo' -t FI_EP_MSG)
    same "${all%% *}" "${RXES[rank]}"
    same "$(wc -w <<<"$all")" "${#RXES[@]}"
done

export FI_OFI_FABTOPO_ONLY_RAILS=1
same "$(FI_PROVIDER='verbs;ofi_rxm;ofi_fabtopo' FABTOPO_ACCELERATOR=${GPUS[2]} domains)" "${RXES[2]}"
# Without an accelerator, the NUMA node that it is bound to decides.
same "$(taskset -cp 1 "$BASHPID" >/dev/null && domains -p 'verbs;ofi_fabtopo' -t FI_EP_MSG |
    xargs -n 1 | sort | xargs)" "${RXES[3]} ${RXES[2]}"
# The provider's choice does not narrow what the command sees.
same "$(FI_PROVIDER='verbs;ofi_fabtopo' FABTOPO_ACCELERATOR=${GPUS[2]} fabtopo map --json |
    jq '[.nics[] | select(.usable)] | length')" "${#RXES[@]}"
unset FI_OFI_FABTOPO_ONLY_RAILS

# When its peer has gone, rxm closes the connection's endpoint and only then reads the completions
# that are left, so it may post a buffer to freed memory. Both ends have printed their result by then.
rxm_crashed_at_the_end() {
    [[ $(grep -c '^64k  *10  *=10 ' log) == 2 &&
        $(grep -A 1 'terminated with signal 11' log) == */libfabric.so.1\(* ]]
}

# passes MODULE STACK ARGUMENT...
passes() {
    local try status
    # fi_pingpong's ends do not wait for each other's last acknowledgement, and on Soft-RoCE one now
    # and then hangs after the other has succeeded and gone. Only a run in which both succeed counts.
    for ((try = 0; try < 3; ++try)); do
        status=0
        FI_LOG_LEVEL=info FI_LOG_PROV=$1 "$GUEST/pingpong.sh" -S 65536 "${@:3}" >log 2>&1 || status=$?
        ((status == 3)) || { [[ $2 == *ofi_rxm ]] && rxm_crashed_at_the_end; } || break
    done
    ((status == 0)) || fail "$(tail -n 40 log)"
    same "$(grep -c "$1.*registered on domain ${RXES[2]} of $2$" log)" 2
}

export FABTOPO_ACCELERATOR=${GPUS[2]}
passes ofi_fabtopo verbs -e msg -p 'verbs;ofi_fabtopo'
FI_PROVIDER='verbs;ofi_rxm;ofi_fabtopo' passes ofi_fabtopo 'verbs;ofi_rxm' -e rdm
export FI_HOOK=fabtopo
passes ofi_hook_fabtopo verbs -e msg -p verbs -d "${RXES[2]}"
passes ofi_hook_fabtopo 'verbs;ofi_rxm' -e rdm -p verbs -d "${RXES[2]}"
