#include "topo/plan/host_rails.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "topo/plan/flow.hpp"
#include "topo/plan/reach.hpp"
#include "topo/plan/speeds.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

/// A NIC that a node's memory may use.
struct Candidate {
    NicId nic = 0;
    std::optional<Bandwidth> rate{};  ///< From that memory.
    NodeId root_port = Tree::root;
    std::size_t turn = 0;  ///< How many NICs of its root port come before it.
};

/// The NICs below the home that are nearest, apart from those that a narrow link on the way makes
/// slow. A NIC whose node is unknown may be the nearest, so it stays.
std::vector<Candidate> closest_nics(const Machine& machine, const Plan& plan, const Homes& homes,
                                    NodeId numa) {
    const NodeId home = homes.home_of(numa);
    std::vector<NicId> nics = homes.nics_below(home);
    if (home != numa) {
        const auto distance = [&](NicId id) {
            return machine.numa_distance(numa, machine.nics[id].node);
        };
        std::optional<std::uint64_t> least;
        for (const NicId id : nics) {
            if (const auto next = distance(id); next && (!least || next < least)) least = next;
        }
        std::erase_if(nics, [&](NicId id) { return distance(id) > least; });
    }
    Speeds rates(nics.size());
    std::ranges::transform(nics, rates.begin(),
                           [&](NicId id) { return rail_rate(machine, plan, numa, id); });
    const auto main = main_speed(rates);
    std::vector<Candidate> closest;
    closest.reserve(nics.size());
    for (std::size_t at = 0; at < nics.size(); ++at) {
        const NodeId node = machine.nics[nics[at]].node;
        if (rates[at] == plan.nics[nics[at]].bandwidth || !is_slow(rates[at], main))
            closest.push_back({nics[at], rates[at], machine.tree.root_port(node).value_or(node)});
    }
    return closest;
}

/// Puts the fastest NIC of each root port first, then the second of each, and so on.
void sort_into_turns(std::vector<Candidate>& nics) {
    std::ranges::sort(nics, [](const Candidate& a, const Candidate& b) {
        return std::tie(a.root_port, b.rate, a.nic) < std::tie(b.root_port, a.rate, b.nic);
    });
    for (std::size_t at = 1; at < nics.size(); ++at) {
        if (nics[at].root_port == nics[at - 1].root_port) nics[at].turn = nics[at - 1].turn + 1;
    }
    std::ranges::sort(nics, {},
                      [](const Candidate& next) { return std::pair(next.turn, next.nic); });
}

}  // namespace

void assign_host_rails(const Machine& machine, const Filters& filters, Plan& plan) {
    const Homes homes(machine, plan.usable_nics(), false);
    Flow flow(machine, plan);
    plan.numa_nodes.reserve(machine.numa_nodes.size());
    for (const NumaNode& numa : machine.numa_nodes) {
        HostRails& host = plan.numa_nodes.emplace_back();
        std::vector<Candidate> closest = closest_nics(machine, plan, homes, numa.node);
        if (closest.empty()) continue;
        host.closest.resize(closest.size());
        std::ranges::transform(closest, host.closest.begin(), &Candidate::nic);
        sort_into_turns(closest);
        const NodeId home = homes.home_of(numa.node);
        std::vector<NicId> chosen;
        chosen.reserve(closest.size());
        Bandwidth total;
        for (const Candidate& next : closest) {
            const Bandwidth rate = next.rate.value_or(Bandwidth());
            const bool is_wanted =
                filters.host_target
                    ? total < *filters.host_target
                    : flow.reserve(home, next.nic, static_cast<double>(rate.in_mbps()));
            if (!is_wanted && filters.scope == Scope::share) continue;
            chosen.push_back(next.nic);
            total += rate;
        }
        flow.undo();
        std::ranges::sort(chosen);
        flow.send(home, chosen, std::numeric_limits<double>::infinity(), host);
        flow.undo();
    }
}

}  // namespace ft
