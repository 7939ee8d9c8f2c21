#include "topo/plan/plan.hpp"

#include <array>
#include <utility>

#include "topo/base/error.hpp"
#include "topo/model/integrated.hpp"
#include "topo/plan/allocation.hpp"
#include "topo/plan/fabric.hpp"
#include "topo/plan/host_rails.hpp"
#include "topo/plan/pins.hpp"
#include "topo/plan/rails.hpp"

namespace ft {
namespace {

/// An integrated GPU keeps its claim if it is pinned, or if no discrete one is in the allocation.
std::vector<bool> gpus_that_give_way(const Machine& machine, const PinnedNics& pins,
                                     const Plan& plan) {
    std::vector<bool> integrated = integrated_beside_discrete(machine);
    bool serves_discrete = false;
    for (AcceleratorId id = 0; id < integrated.size(); ++id) {
        serves_discrete = serves_discrete || (!integrated[id] && plan.serves(id));
        if (pins.contains(id)) integrated[id] = false;
    }
    return serves_discrete ? integrated : std::vector<bool>();
}

}  // namespace

const char* name_of(Verdict verdict) noexcept {
    constexpr std::array names{"usable",    "filtered", "down", "unopenable", "other_fabric",
                               "duplicate", "slow",     "side", "isolated"};
    static_assert(names.size() == static_cast<std::size_t>(Verdict::isolated) + 1);
    return names[static_cast<std::size_t>(verdict)];
}

std::vector<NicId> Plan::rails() const {
    std::vector<NicId> usable;
    for (NicId id = 0; id < nics.size(); ++id) {
        if (nics[id].usable()) usable.push_back(id);
    }
    return usable;
}

std::vector<NicId> Plan::closest(AcceleratorId id) const {
    return accelerators[id].group ? groups[*accelerators[id].group].closest : std::vector<NicId>();
}

std::optional<Bandwidth> Plan::total_bandwidth(const std::vector<NicId>& rails) const {
    Bandwidth total;
    for (const NicId id : rails) {
        if (!nics[id].bandwidth) return std::nullopt;
        total += *nics[id].bandwidth;
    }
    return total;
}

std::vector<std::vector<AcceleratorId>> Plan::users() const {
    std::vector<std::vector<AcceleratorId>> by_nic(nics.size());
    for (AcceleratorId id = 0; id < accelerators.size(); ++id) {
        if (!serves(id)) continue;
        for (const NicId nic : accelerators[id].share) by_nic[nic].push_back(id);
    }
    return by_nic;
}

Plan make_plan(const Machine& machine, const Filters& filters) {
    Plan plan;
    const PinnedNics pins = resolve_pins(machine, filters.pins, plan.warnings);
    MissingRails missing = choose_fabric(machine, filters, pins, plan);
    warn_of_unusable_pins(machine, pins, plan);
    if (missing.some_inaccessible) plan.outside_allocation = outside_allocation(machine);
    plan.gives_way = gpus_that_give_way(machine, pins, plan);

    std::vector<AcceleratorRails> before_loss;
    if (!missing.nics_when_up.empty() && plan.outside_allocation.empty()) {
        Plan healthy{.nics = std::move(missing.nics_when_up), .gives_way = plan.gives_way};
        try {
            assign_rails(machine, pins, filters.scope, {}, healthy);
            before_loss = std::move(healthy.accelerators);
        } catch (const Error&) {
            before_loss.clear();  // That plan is past the limit on sharing, and only breaks ties.
        }
    }
    assign_rails(machine, pins, filters.scope, before_loss, plan);
    assign_host_rails(machine, filters, plan);
    return plan;
}

}  // namespace ft
