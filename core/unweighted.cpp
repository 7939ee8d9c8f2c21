#include "core/unweighted.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <tuple>

#include "topo/plan/ways.hpp"

namespace ft {
namespace {

std::vector<NicId> own_rails(const AcceleratorRails& accelerator) {
    std::vector<NicId> own;
    std::ranges::set_difference(accelerator.rails, accelerator.added, std::back_inserter(own));
    return own;
}

}  // namespace

std::vector<NicId> even_rails(const AcceleratorRails& accelerator) {
    if (accelerator.added.empty()) return accelerator.rails;
    // Striped evenly, some rails carry their number times the least of their weights.
    std::vector<std::pair<double, NicId>> added;
    double least = 1;
    for (std::size_t at = 0; at < accelerator.rails.size(); ++at) {
        if (std::ranges::binary_search(accelerator.added, accelerator.rails[at])) {
            added.emplace_back(accelerator.weights[at], accelerator.rails[at]);
        } else {
            least = std::min(least, accelerator.weights[at]);
        }
    }
    std::ranges::stable_sort(added, std::greater{}, &decltype(added)::value_type::first);
    std::vector<NicId> rails = own_rails(accelerator);
    std::size_t best_count = rails.size();
    double best = least * static_cast<double>(best_count);
    for (const auto& [weight, nic] : added) {
        rails.push_back(nic);
        const double carried = std::min(least, weight) * static_cast<double>(rails.size());
        if (carried > best * (1 + 1e-6))
            std::tie(best, best_count) = std::pair(carried, rails.size());
    }
    rails.resize(best_count);
    std::ranges::sort(rails);
    return rails;
}

bool are_isolated(const Plan& plan, NicId one, NicId other) {
    if (one == other) return false;
    const NicUse& use = plan.nics[one];
    const std::string& subnet = plan.nics[other].subnet;
    const bool subnets_differ = !use.subnet.empty() && !subnet.empty() && use.subnet != subnet;
    if (plan.wiring) return plan.wiring->isolated || (subnets_differ && !plan.wiring->routed);
    // Different prefixes mean separate InfiniBand or Omni-Path subnets, which are seldom routed.
    return subnets_differ && row_of(use.network).subnets == SubnetKind::gid_prefix;
}

std::vector<NicId> positional_rails(const Plan& plan, AcceleratorId id) {
    const AcceleratorRails& accelerator = plan.accelerators[id];
    std::vector<NicId> own = own_rails(accelerator);
    const auto is_apart = [&](NicId added) { return are_isolated(plan, added, own[0]); };
    if (!own.empty() && std::ranges::any_of(accelerator.added, is_apart)) return own;
    return even_rails(accelerator);
}

std::vector<std::optional<NicId>> single_rails(const Machine& machine, const Plan& plan,
                                               const std::function<bool(NicId)>& is_fit) {
    // Those with rails of their own choose first, so that a loss does not move them.
    std::vector<AcceleratorId> order(plan.accelerators.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order, [&](AcceleratorId id) {
        return plan.accelerators[id].added.size() < plan.accelerators[id].rails.size();
    });
    std::vector<std::optional<NicId>> chosen(order.size());
    std::vector<std::size_t> users(plan.nics.size());
    for (const AcceleratorId id : order) {
        std::vector<NicId> rails = plan.accelerators[id].rails;
        std::erase_if(rails, std::not_fn(is_fit));
        if (rails.empty()) continue;
        const NicId best = std::ranges::min(rails, {}, [&](NicId rail) {
            const auto rate = rail_rate(machine, plan, machine.accelerators[id].node, rail);
            return std::tuple(users[rail],
                              std::ranges::binary_search(plan.accelerators[id].added, rail),
                              -rate.value_or(Bandwidth()).in_gbps());
        });
        chosen[id] = best;
        users[best] += plan.serves(id) ? 1U : 0U;
    }
    return chosen;
}

}  // namespace ft
