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

#include "core/launch/cpus.hpp"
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

/// The allowed CPUs of those nodes. They stay unset if they are unknown, or none is allowed.
void choose_cpus(const Machine& machine, const NodeNumbers& nodes, const IndexSet& allowed,
                 CpuBinding& binding) {
    IndexSet own;
    for (const std::uint32_t node : nodes) {
        const auto cpus =
            IndexSet::parse(std::ranges::find(machine.numa_nodes, node, &NumaNode::id)->cpus);
        if (!cpus || cpus->empty()) return;
        own = own | *cpus;
    }
    if (const IndexSet near = own & allowed; !near.empty()) {
        binding.cpus = near;
        return;
    }
    binding.warnings.push_back(fmt::format(
        "nothing is bound: the launcher or the cgroup keeps this process on CPUs {}, and {} {} {}; "
        "try mpirun --bind-to none or srun --cpu-bind=none",
        allowed.text(), name_of_nodes(nodes), nodes.size() == 1 ? "has" : "have", own.text()));
}

void narrow_to_own_cpus(const Topology& topology, const std::vector<Choice>& choices,
                        const IndexSet& allowed, CpuBinding& binding) {
    if (const IndexSet own = own_cpus(topology, choices, allowed); !own.empty()) {
        binding.cpus = own;
    } else {
        binding.warnings.push_back(
            fmt::format("this rank has no CPUs of its own: CPUs {} are too few, their places are "
                        "unknown, or the launcher gives no number of ranks",
                        binding.cpus.value_or(allowed).text()));
    }
}

/// Linux takes a page from the node of a binding that is nearest to the CPU that asks. So a binding
/// to all the nodes with CPUs prefers those of the process's own CPUs. MPOL_PREFERRED would spill
/// to any node, also to one that is a GPU's memory.
void choose_memory(const Machine& machine, CpuBinding& binding) {
    int policy = MPOL_DEFAULT;
    IndexSet bound;
    IndexSet allowed;
    if (syscall(SYS_get_mempolicy, &policy, bound.mask().data(), IndexSet::limit, nullptr, 0UL) !=
            0 ||
        syscall(SYS_get_mempolicy, nullptr, allowed.mask().data(), IndexSet::limit, nullptr,
                0UL + MPOL_F_MEMS_ALLOWED) != 0) {
        binding.warnings.push_back("memory is not bound: get_mempolicy: " + error_text(errno));
        return;
    }
    NodeNumbers near;
    NodeNumbers first;
    NodeNumbers spill;
    for (const NumaNode& numa : machine.numa_nodes) {
        const IndexSet cpus = IndexSet::parse(numa.cpus).value_or(IndexSet());
        const bool is_near = !(cpus & *binding.cpus).empty();
        if (is_near) near.push_back(numa.id);
        if (!cpus.empty() && allowed.contains(numa.id))
            (is_near ? first : spill).push_back(numa.id);
    }
    // A policy of the user's stays. The one that we would set may be there from an outer run.
    const IndexSet wanted = as_index_set(first) | as_index_set(spill);
    if (policy != MPOL_DEFAULT && (policy != MPOL_BIND || bound != wanted)) return;
    // A binding to all the nodes would only stop the kernel from moving pages to their users.
    if (near.size() > 1 && as_index_set(near).includes(allowed)) return;
    if (first.empty()) {
        binding.warnings.push_back(
            fmt::format("memory is not near: this process may use NUMA nodes {}, and not {}",
                        allowed.text(), fmt::join(near, ",")));
        first.swap(spill);
    }
    binding.memory_nodes = std::move(first);
    binding.spill_nodes = std::move(spill);
}

}  // namespace

std::string name_of_nodes(const std::vector<std::uint32_t>& nodes) {
    return fmt::format("NUMA node{} {}", nodes.size() == 1 ? "" : "s", fmt::join(nodes, ","));
}

CpuBinding choose_binding(const Topology& topology, const std::vector<Choice>& choices,
                          CpuScope scope) {
    const Machine& machine = topology.machine;
    std::set<std::uint32_t> nodes;
    for (const Choice& choice : choices) {
        const auto id = machine.tree.numa_of(machine.accelerators[choice.slice.accelerator].node);
        if (!id) {
            return {.warnings = {"nothing is bound: the accelerator's NUMA node is unknown; "
                                 "--overlay can supply it"}};
        }
        nodes.insert(*id);
    }
    CpuBinding binding;
    const auto allowed = IndexSet::allowed_cpus();  // the kernel keeps it within the cgroup's
    if (!allowed) return binding;
    if (!nodes.empty()) choose_cpus(machine, {nodes.begin(), nodes.end()}, *allowed, binding);
    if (scope == CpuScope::own && binding.warnings.empty())
        narrow_to_own_cpus(topology, choices, *allowed, binding);
    if (binding.cpus) choose_memory(machine, binding);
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
        const IndexSet nodes =
            as_index_set(binding.memory_nodes) | as_index_set(binding.spill_nodes);
        if (syscall(SYS_set_mempolicy, MPOL_BIND, nodes.mask().data(), IndexSet::limit) != 0)
            warnings.push_back("memory is not bound: set_mempolicy: " + error_text(errno));
    }
    return warnings;
}

}  // namespace ft
