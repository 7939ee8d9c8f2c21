#!/usr/bin/env bash
# usage: cases.sh PACKAGES
# What each task of a real Slurm job gets from `fabtopo run`. It starts Slurm's daemons and leaves
# them running, so only `run` may call it, inside its namespaces. It prints GoogleTest's lines.
set -u
# shellcheck source=test/stacks/slurm/node.sh
source "$(dirname "${BASH_SOURCE[0]}")/node.sh"

for gpu in {0..7}; do ln -s /dev/null "nvidia$gpu"; done
echo "Name=gpu File=$PWD/nvidia[0-7] Flags=nvidia_gpu_env" >gres.conf
start_slurm "$1" CPUs=16 Gres=gpu:8 || exit 1
print_snapshot 0 1 >machine.json
export FABTOPO_INPUT=$work/machine.json

# A task prints its local id and the numbers of its own NICs, and complains unless NCCL has all eight
# and the library in a program gives the same rails.
cat >task <<'END'
#!/bin/sh
test "$NCCL_IB_HCA" = "=$(seq -f mlx5_%g:1 -s , 0 7)" || echo "NCCL_IB_HCA is $NCCL_IB_HCA"
fabtopo export env | grep -qx "export UCX_NET_DEVICES=$UCX_NET_DEVICES" || echo "the rails differ"
echo "$SLURM_LOCALID=$(echo "$UCX_NET_DEVICES" | sed 's/,cuda.*//; s/mlx5_//g; s/:1,*//g')"
END
cat >cpus <<'END'
#!/bin/sh
echo "$SLURM_LOCALID=$(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status)"
END
chmod +x task cpus

# batch SCRIPT OPTION...
# shellcheck disable=SC2317 # `expect` calls it
batch() { sbatch --quiet --wait -o batch.out -e batch.err "${@:2}" --wrap "$1" && cat batch.out; }

task=(fabtopo run -- ./task)
expect ATaskForEachGpu "0=0 1=1 2=2 3=3 4=4 5=5 6=6 7=7" \
    srun --ntasks-per-node=8 --gpus-per-node=8 --cpu-bind=none "${task[@]}"
expect TasksThatShareTheirGpus "0=0 1=1" srun -n 2 --gres=gpu:2 "${task[@]}"
expect OneTask 0=01234567 srun --ntasks-per-node=1 --gpus-per-node=8 --cpu-bind=none "${task[@]}"
expect OneGpuPerTask "0=0 1=1 2=2" srun -n 3 --gpus-per-task=1 "${task[@]}"
expect TwoGpusPerTask "0=01 1=23 2=45 3=67" srun -n 4 --gpus-per-task=2 --cpu-bind=none "${task[@]}"
expect GpuBind "0=0123 1=4567" srun -n 2 --gres=gpu:8 --gpu-bind=per_task:4 "${task[@]}"
expect ABatchScript 0=01234567 batch "${task[*]}" -n 8 --gres=gpu:8
expect AStepOfABatchScript "0=01 1=23 2=45 3=67" batch "srun ${task[*]}" -n 4 --gpus-per-task=2
expect AStepWithoutGpuBinding "0=01 1=23 2=45 3=67" \
    batch "srun --gpu-bind=none ${task[*]}" -n 4 --gpus-per-task=2
if [[ $(SLURM_LOCALID=0 ./cpus) == 0=0-* ]]; then
    expect TheCpusOfOneNode "0=0 1=0 2=1 3=1" srun -n 4 --gpus-per-task=2 fabtopo run -- ./cpus
    expect OwnCpusOfTasksWithoutAGpu "0=0 1=1" \
        srun -n 2 env CUDA_VISIBLE_DEVICES= fabtopo run --own-cpus -- ./cpus
    expect TheCpusOfBothNodes 0=0-1 srun -n 1 --gres=gpu:8 fabtopo run -- ./cpus
else
    echo "[  SKIPPED ] Slurm.TheCpus, which needs CPUs 0 and 1 (0 ms)"
fi
exit "$status"
