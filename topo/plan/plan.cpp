#include "topo/plan/plan.hpp"

#include "topo/plan/fabric.hpp"
#include "topo/plan/host_rails.hpp"
#include "topo/plan/rails.hpp"

namespace ft {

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

Plan make_plan(const Machine& machine, const Filters& filters) {
    Plan plan;
    choose_fabric(machine, filters, plan);
    const Homes homes(machine, plan.rails());
    assign_rails(machine, homes, plan);
    assign_host_rails(machine, homes, filters.host_target, plan);
    return plan;
}

}  // namespace ft
