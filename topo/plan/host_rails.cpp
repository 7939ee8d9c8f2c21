#include "topo/plan/host_rails.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "topo/plan/flow.hpp"
#include "topo/plan/reach.hpp"
#include "topo/plan/speeds.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

constexpr double all_that_fits = std::numeric_limits<double>::infinity();

/// The NICs below the home that are nearest, apart from those that a narrow link on the way makes
/// slow. A NIC whose node is unknown may be the nearest, so it stays.
std::vector<NicId> closest_nics(const Machine& machine, const Plan& plan, const Homes& homes,
                                NodeId numa) {
    std::vector<NicId> nics = homes.nics_below(homes.home_of(numa));
    const auto distance = [&](NicId id) {
        return machine.numa_distance(numa, machine.nics[id].node);
    };
    std::optional<std::uint64_t> least;
    for (const NicId id : nics) {
        if (const auto next = distance(id); next && (!least || next < least)) least = next;
    }
    std::erase_if(nics, [&](NicId id) { return distance(id) > least; });

    const auto rate = [&](NicId id) { return rail_rate(machine, plan, numa, id); };
    Speeds rates(nics.size());
    std::ranges::transform(nics, rates.begin(), rate);
    const auto main = main_speed(rates);
    if (std::ranges::any_of(rates, [&](auto speed) { return is_slow(speed, main); })) {
        std::erase_if(nics, [&](NicId id) {
            return rate(id) < plan.nics[id].bandwidth && is_slow(rate(id), main);
        });
    }
    return nics;
}

/// The fastest NIC of each root port, then the second of each, and so on.
std::vector<NicId> in_turns(const Machine& machine, const Plan& plan, std::vector<NicId> nics) {
    const auto bandwidth = [&](NicId id) { return plan.nics[id].bandwidth; };
    if (!std::ranges::is_sorted(nics, std::greater{}, bandwidth))
        std::ranges::stable_sort(nics, std::greater{}, bandwidth);
    std::map<NodeId, std::size_t> taken;
    std::vector<std::pair<std::size_t, NicId>> turns;
    turns.reserve(nics.size());
    for (const NicId id : nics) {
        const NodeId node = machine.nics[id].node;
        turns.emplace_back(taken[machine.tree.root_port(node).value_or(node)]++, id);
    }
    std::ranges::sort(turns);
    std::ranges::transform(turns, nics.begin(), &decltype(turns)::value_type::second);
    return nics;
}

}  // namespace

void assign_host_rails(const Machine& machine, const Filters& filters, Plan& plan) {
    const Homes homes(machine, plan.usable_nics(), false);
    Flow flow(machine, plan);
    plan.numa_nodes.reserve(machine.numa_nodes.size());
    for (const NumaNode& numa : machine.numa_nodes) {
        HostRails& host = plan.numa_nodes.emplace_back();
        host.closest = closest_nics(machine, plan, homes, numa.node);
        if (host.closest.empty()) continue;
        const NodeId home = homes.home_of(numa.node);
        std::vector<NicId> chosen;
        std::vector<NicId> one(1);
        Bandwidth total;
        for (const NicId id : in_turns(machine, plan, host.closest)) {
            const Bandwidth alone = rail_rate(machine, plan, numa.node, id).value_or(Bandwidth());
            // Rounding must not make two Gen4 links more than one Gen5 link.
            const bool is_wanted = filters.host_target ? total < *filters.host_target
                                                       : flow.room_to(home, id) * 1.001 >=
                                                             static_cast<double>(alone.in_mbps());
            if (!is_wanted && filters.scope == Scope::share) continue;
            chosen.push_back(one[0] = id);
            total += alone;
            flow.send(home, one, all_that_fits, host);
        }
        flow.undo();
        std::ranges::sort(chosen);
        flow.send(home, chosen, all_that_fits, host);
        flow.undo();
    }
}

}  // namespace ft
