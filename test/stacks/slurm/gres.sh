#!/usr/bin/env bash
# usage: gres.sh PACKAGES
# What a real Slurm makes of `fabtopo export gres`. Like cases.sh, it is only for `run` to call.
set -u
# shellcheck source=test/stacks/slurm/node.sh
source "$(dirname "${BASH_SOURCE[0]}")/node.sh"

# GPUs 0 to 3 are on the second socket, and are /dev/nvidia4 to 7. So neither the first cores nor the
# first device file belong to the first GPU.
devices=$(for gpu in {0..7}; do
    echo "{\"pci\": \"0000:${gpu}3:00.0\", \"alias\": \"0000:${gpu}3:00.0\", \"device_node\": \"/dev/nvidia$((gpu ^ 4))\"}"
done | paste -s -d ,)
print_snapshot 4-7,12-15 0-3,8-11 | sed "s|\"numa_nodes\"|\"driver_devices\": [$devices], &|" >machine.json
fabtopo export gres -i machine.json -o gres.conf 2>errors || { cat errors && exit 1; }

# This mount namespace gets a /dev in which links to /dev/null stand for the GPUs.
mkdir dev && mount -t tmpfs dev dev && mknod -m 666 dev/null c 1 3 && mknod dev/urandom c 1 9 || exit 1
for gpu in {0..7}; do ln -s null "dev/nvidia$gpu"; done
ln -s /proc/self/fd dev/fd
mount --move dev /dev || exit 1
# slurmd finds the sockets with hwloc.
export HWLOC_SYNTHETIC='package:2 core:4 pu:2(indexes=core:package:pu)'
read -ra node < <(sed -n '1s/.*: //p' gres.conf)
start_slurm "$1" "${node[@]}" || exit 1

# A job prints the socket that its GPU is on, and then that of its CPUs. Slurm counts those 8 to a socket.
cat >sockets <<'END'
#!/bin/sh
cpu=$(scontrol show job -d "$SLURM_JOB_ID" | sed -n 's/.*CPU_IDs=\([0-9]*\).*/\1/p')
echo "$((1 - ${CUDA_VISIBLE_DEVICES%%,*} / 4))$((cpu / 8))"
END
chmod +x sockets

bound=(srun --gres-flags=enforce-binding --overlap)
expect AcceptsTheExport "gpu:8(S:0-1)" sinfo -h -o %G
expect ComplainsOfNothingInIt "" grep -hiE '(error|fatal).*(gres|gpu|core)' slurmd.log slurmctld.log
# The outer job holds one socket's GPUs while the inner one starts.
expect GivesAJobTheCoresOfItsGpus "00 11" "${bound[@]}" --gres=gpu:4 -c 2 sh -c \
    "./sockets; env -i PATH=$PATH SLURM_CONF=$SLURM_CONF LD_LIBRARY_PATH=$LD_LIBRARY_PATH ${bound[*]} --gres=gpu:1 -c 2 ./sockets"
expect RefusesMoreCpusThanAGpusSocketHas "refused" sh -c \
    "${bound[*]} --test-only --gres=gpu:1 -c 8 && { ${bound[*]} --test-only --gres=gpu:1 -c 10 || echo refused; }"
exit "$status"
