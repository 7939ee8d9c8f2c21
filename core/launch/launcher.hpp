// What a launcher, such as torchrun, mpirun or srun, tells a process through its variables.
// Where launchers are nested, the innermost counts. A value that is no number throws an Error.
#pragma once

#include <cstdint>
#include <optional>

namespace ft {

struct LocalRank {
    std::uint32_t rank;  ///< Among the job's processes on this host.
    const char* variable;
    std::optional<std::uint32_t> ranks{};  ///< On this host. A batch script counts as the only one.
    /// From Slurm: the GPUs that all these ranks have together, and those that each has asked for.
    std::optional<std::uint32_t> gpus_on_host{};
    std::optional<std::uint32_t> gpus_per_rank{};
};

std::optional<LocalRank> local_rank();

struct JobRank {
    std::uint32_t rank;
    std::optional<std::uint32_t> ranks;  ///< From the same launcher.
};

std::optional<JobRank> job_rank();

}  // namespace ft
