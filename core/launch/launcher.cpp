#include "core/launch/launcher.hpp"

#include <array>
#include <string>
#include <string_view>

#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Null where the launcher sets no such variable.
struct LauncherVariables {
    const char* local_rank;
    const char* local_ranks;
    const char* rank;
    const char* ranks;
};

constexpr std::string_view slurm_local_rank = "SLURM_LOCALID";

/// The innermost first: torchrun runs under mpirun, and mpirun under Slurm.
constexpr auto launchers = std::to_array<LauncherVariables>({
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE", "RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE"},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE"},
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_RANK",
     "MV2_COMM_WORLD_SIZE"},
    {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "PALS_RANKID", nullptr},
    {"FLUX_TASK_LOCAL_ID", nullptr, "FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {slurm_local_rank.data(), nullptr, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {nullptr, nullptr, "PMIX_RANK", nullptr},
});

std::optional<std::uint32_t> number_in(const char* variable, const char* meaning = "a rank") {
    if (variable == nullptr) return std::nullopt;
    const std::string value(trim(environment(variable).value_or("")));
    if (value.empty() || value == "-1") return std::nullopt;  // -1 is PyTorch's "not distributed"
    const auto number = parse_integer<std::uint32_t>(value);
    if (!number) throw Error(EINVAL, "{}: '{}' is not {}", variable, value, meaning);
    return number;
}

/// This node's entry in a list such as "2(x3),1", which gives three nodes two tasks and the next
/// one.
std::optional<std::uint32_t> tasks_on_this_node(const char* variable) {
    const std::string list = environment(variable).value_or("");
    std::uint32_t node = number_in("SLURM_NODEID", "a node's number").value_or(0);
    for (const std::string& item : split(list, ',')) {
        const std::size_t repeat = item.ends_with(')') ? item.find("(x") : std::string::npos;
        const auto tasks = parse_integer<std::uint32_t>(item.substr(0, repeat));
        const auto nodes = parse_integer<std::uint32_t>(
            repeat == std::string::npos ? "1" : item.substr(repeat + 2, item.size() - repeat - 3));
        if (!tasks || !nodes)
            throw Error(EINVAL, "{}: '{}' is not a list of task counts", variable, list);
        if (node < *nodes) return tasks;
        node -= *nodes;
    }
    return std::nullopt;
}

/// The sum of a request such as "2" or "h100:1,a100:1".
std::optional<std::uint32_t> gpus_per_task() {
    std::optional<std::uint32_t> sum;
    for (const std::string& item : split(environment("SLURM_GPUS_PER_TASK").value_or(""), ',')) {
        const auto count = parse_integer<std::uint16_t>(item.substr(item.rfind(':') + 1));
        if (!count) return std::nullopt;
        sum = sum.value_or(0) + *count;
    }
    return sum;
}

void add_slurm_counts(LocalRank& local) {
    local.ranks = tasks_on_this_node("SLURM_STEP_TASKS_PER_NODE");
    if (!local.ranks) {
        // A batch script has the counts of the tasks that it may start, and is itself in no step.
        const bool is_script = environment("SLURM_JOB_ID") && !environment("SLURM_STEP_ID");
        local.ranks = is_script ? 1 : tasks_on_this_node("SLURM_TASKS_PER_NODE");
    }
    local.gpus_on_host = number_in("SLURM_GPUS_ON_NODE", "a number of GPUs");
    local.gpus_per_rank = gpus_per_task();
}

}  // namespace

std::optional<LocalRank> local_rank() {
    for (const LauncherVariables& launcher : launchers) {
        const auto rank = number_in(launcher.local_rank);
        if (!rank) continue;
        LocalRank local{*rank, launcher.local_rank,
                        number_in(launcher.local_ranks, "a number of ranks")};
        if (launcher.local_rank == slurm_local_rank) add_slurm_counts(local);
        // Such a count is left over from another launcher than the one that set the rank.
        if (local.ranks && *local.ranks <= local.rank) local.ranks.reset();
        return local;
    }
    return std::nullopt;
}

std::optional<JobRank> job_rank() {
    for (const LauncherVariables& launcher : launchers) {
        if (const auto rank = number_in(launcher.rank))
            return JobRank{*rank, number_in(launcher.ranks, "a number of ranks")};
    }
    return std::nullopt;
}

}  // namespace ft
