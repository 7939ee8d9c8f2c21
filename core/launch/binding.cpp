// Binds a process to CPUs and memory by system calls, so that no library has to be loaded for it.
#include "core/launch/binding.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "topo/base/file.hpp"
#include "topo/base/index_set.hpp"

namespace ft {
namespace {

using NodeNumbers = std::vector<std::uint32_t>;

IndexSet as_index_set(const NodeNumbers& nodes) {
    IndexSet set;
    for (const std::uint32_t node : nodes) set.insert(node);
    return set;
}

/// Returns false if the process has to run elsewhere.
bool choose_cpus(const Machine& machine, const NodeNumbers& nodes, CpuBinding& binding) {
    const auto allowed = IndexSet::allowed_cpus();  // the kernel keeps it within the cgroup's
    IndexSet own;
    for (const std::uint32_t node : nodes) {
        const auto cpus =
            IndexSet::parse(std::ranges::find(machine.numa_nodes, node, &NumaNode::id)->cpus);
        if (!allowed || !cpus || cpus->empty()) return true;
        own = own | *cpus;
    }
    if (const IndexSet near = own & *allowed; !near.empty()) {
        binding.cpus = near;
        return true;
    }
    binding.warnings.push_back(fmt::format(
        "nothing is bound: the launcher or the cgroup keeps this process on CPUs {}, and {} {} {}; "
        "try mpirun --bind-to none or srun --cpu-bind=none",
        allowed->text(), name_of_nodes(nodes), nodes.size() == 1 ? "has" : "have", own.text()));
    return false;
}

void choose_memory(const NodeNumbers& nodes, CpuBinding& binding) {
    int policy = MPOL_DEFAULT;
    IndexSet allowed;
    if (syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) != 0 ||
        syscall(SYS_get_mempolicy, nullptr, allowed.mask().data(), IndexSet::limit, nullptr,
                0UL + MPOL_F_MEMS_ALLOWED) != 0) {
        binding.warnings.push_back("memory is not bound: get_mempolicy: " + error_text(errno));
        return;
    }
    // A binding to all the nodes would only stop the kernel from moving pages to their users.
    if (policy != MPOL_DEFAULT || (nodes.size() > 1 && as_index_set(nodes).includes(allowed)))
        return;
    std::ranges::copy_if(nodes, std::back_inserter(binding.memory_nodes),
                         [&](std::uint32_t node) { return allowed.contains(node); });
    if (binding.memory_nodes.empty()) {
        binding.warnings.push_back(
            fmt::format("memory is not bound: this process may use NUMA nodes {}, and not {}",
                        allowed.text(), fmt::join(nodes, ",")));
    }
}

}  // namespace

std::string name_of_nodes(const std::vector<std::uint32_t>& nodes) {
    return fmt::format("NUMA node{} {}", nodes.size() == 1 ? "" : "s", fmt::join(nodes, ","));
}

CpuBinding binding_near_all(const Machine& machine, const std::vector<NodeId>& places) {
    std::set<std::uint32_t> distinct;
    for (const NodeId place : places) {
        const auto id = machine.tree.numa_of(place);
        if (!id) {
            return {.warnings = {"nothing is bound: the accelerator's NUMA node is unknown; "
                                 "--overlay can supply it"}};
        }
        distinct.insert(*id);
    }
    const NodeNumbers nodes(distinct.begin(), distinct.end());
    CpuBinding binding;
    if (!nodes.empty() && choose_cpus(machine, nodes, binding)) choose_memory(nodes, binding);
    return binding;
}

std::vector<std::string> bind_process(const CpuBinding& binding) {
    std::vector<std::string> warnings;
    if (binding.cpus) {
        const auto cpus = binding.cpus->mask();
        if (syscall(SYS_sched_setaffinity, 0, cpus.size_bytes(), cpus.data()) != 0)
            warnings.push_back("CPUs are not bound: sched_setaffinity: " + error_text(errno));
    }
    if (!binding.memory_nodes.empty()) {
        const IndexSet nodes = as_index_set(binding.memory_nodes);
        if (syscall(SYS_set_mempolicy, MPOL_BIND, nodes.mask().data(), IndexSet::limit) != 0)
            warnings.push_back("memory is not bound: set_mempolicy: " + error_text(errno));
    }
    return warnings;
}

}  // namespace ft
