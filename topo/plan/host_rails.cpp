#include "topo/plan/host_rails.hpp"

#include <algorithm>
#include <map>

namespace ft {
namespace {

/// The rails that share one root port, fastest first.
struct Branch {
    std::optional<Bandwidth> link;
    std::vector<NicId> nics{};
};

/// A NIC whose node is unknown may be the nearest, so it stays.
std::vector<NicId> nearest_rails(const Machine& machine, const Homes& homes, NodeId numa) {
    std::vector<NicId> rails = homes.rails_below(homes.home_of(numa));
    const auto distance = [&](NicId id) {
        return machine.numa_distance(numa, machine.nics[id].node);
    };
    std::optional<std::uint64_t> least;
    for (const NicId id : rails) {
        if (const auto next = distance(id); next && (!least || next < least)) least = next;
    }
    std::erase_if(rails, [&](NicId id) { return distance(id) > least; });
    return rails;
}

std::vector<Branch> by_root_port(const Machine& machine, const Plan& plan,
                                 const std::vector<NicId>& rails) {
    std::vector<Branch> branches;
    std::map<NodeId, std::size_t> branch_at;
    for (const NicId id : rails) {
        const NodeId node = machine.nics[id].node;
        const auto port = machine.tree.root_port(node);
        const auto [entry, is_new] = branch_at.try_emplace(port.value_or(node), branches.size());
        if (is_new) branches.push_back({port ? machine.tree[*port].link : std::nullopt});
        branches[entry->second].nics.push_back(id);
    }
    for (Branch& branch : branches) {
        std::ranges::stable_sort(branch.nics, std::greater{},
                                 [&](NicId id) { return plan.nics[id].bandwidth; });
    }
    return branches;
}

/// How many of the branch's NICs its root port can feed.
std::size_t cap_of(const Branch& branch, const Plan& plan) {
    Bandwidth fed;
    std::size_t count = 0;
    for (const NicId id : branch.nics) {
        const auto share = plan.nics[id].link_share;
        if (!branch.link || !share) return branch.nics.size();
        fed += *share;
        // Rounding must not make two Gen4 links more than one Gen5 link.
        if (fed * 1000 <= *branch.link * 1001) ++count;
    }
    return std::max<std::size_t>(count, 1);
}

/// One NIC from each root port in turn.
std::vector<NicId> spread(std::vector<Branch> branches, const Plan& plan,
                          std::optional<Bandwidth> target) {
    std::vector<NicId> share;
    Bandwidth total;
    for (std::size_t round = 0; !branches.empty(); ++round) {
        for (const Branch& branch : branches) {
            if (target && total >= *target) return share;
            share.push_back(branch.nics[round]);
            total += plan.nics[share.back()].bandwidth.value_or(Bandwidth());
        }
        std::erase_if(branches,
                      [&](const Branch& branch) { return branch.nics.size() == round + 1; });
    }
    return share;
}

}  // namespace

void assign_host_rails(const Machine& machine, const Homes& homes, std::optional<Bandwidth> target,
                       Plan& plan) {
    for (const NumaNode& numa : machine.numa_nodes) {
        HostRails rails{nearest_rails(machine, homes, numa.node)};
        std::vector<Branch> branches = by_root_port(machine, plan, rails.closest);
        if (!target) {
            for (Branch& branch : branches) branch.nics.resize(cap_of(branch, plan));
        }
        rails.share = spread(std::move(branches), plan, target);
        std::ranges::sort(rails.share);
        plan.numa_nodes.push_back(std::move(rails));
    }
}

}  // namespace ft
