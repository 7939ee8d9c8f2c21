#include "core/launch/host_rank.hpp"

#include <algorithm>
#include <numeric>

#include "core/launch/launcher.hpp"
#include "core/launch/process.hpp"
#include "core/unweighted.hpp"

namespace ft {
namespace {

/// Which of `parts` a rank takes. A launcher gives a NUMA node either consecutive ranks or every
/// `nodes`th one, and does not say which. The shift after each common multiple makes both take all
/// parts in turn.
std::size_t part_of_rank(std::size_t rank, std::size_t nodes, std::size_t parts) {
    return (rank + (nodes > 1 ? rank / std::lcm(nodes, parts) : 0)) % parts;
}

}  // namespace

std::optional<HostRankRails> rails_of_host_rank(const Topology& topology,
                                                const std::optional<IndexSet>& cpus) {
    const Plan& plan = topology.plan;
    const auto node = bound_numa_node(topology.machine, cpus);
    const std::vector<NicId> all = plan.usable_nics();
    const std::vector<NicId>& rails = node ? plan.numa_nodes[*node].rails : all;
    const auto local = all.size() > 1 ? local_rank() : std::nullopt;
    if (!local || rails.empty()) return std::nullopt;
    if (std::ranges::any_of(all, [&](NicId id) { return are_isolated(plan, all[0], id); }))
        return std::nullopt;

    const auto has_cpus = [](const NumaNode& numa) { return !numa.cpus.empty(); };
    const auto nodes = static_cast<std::size_t>(
        node ? std::ranges::count_if(topology.machine.numa_nodes, has_cpus) : 1);
    const std::size_t parts =
        local->ranks ? std::min(rails.size(), (*local->ranks + nodes - 1) / nodes) : rails.size();
    const std::size_t part = part_of_rank(local->rank, nodes, parts);
    HostRankRails taken{node ? topology.machine.numa_nodes[*node].node : Tree::root,
                        rails[part_of_rank(local->rank, nodes, rails.size())],
                        {}};
    for (std::size_t at = 0; at < rails.size(); ++at) {
        if (at * parts / rails.size() == part) taken.own.push_back(rails[at]);
    }
    return taken;
}

}  // namespace ft
