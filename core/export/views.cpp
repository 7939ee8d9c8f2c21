#include "core/export/views.hpp"

#include <algorithm>

#include "topo/plan/speeds.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

bool is_hidden_by_libfabric(const Nic& nic) {
    return nic.network != Network::ip && nic.state == PortState::up && !nic.inaccessible &&
           !nic.is_for_management() &&
           (nic.fault.empty() || nic.fault.starts_with("libfabric does not offer it")) &&
           nic.entry_of(providers_of(nic.network).front()) == nullptr;
}

void make_working(Nic& nic) {
    nic.state = PortState::up;
    nic.fault.clear();
    assume_provider_entries(nic, nic.name);
}

}  // namespace

std::optional<Topology> with_hidden_nics(const Topology& topology) {
    if (std::ranges::none_of(topology.machine.nics, is_hidden_by_libfabric)) return std::nullopt;
    Topology view = topology;
    for (Nic& nic : view.machine.nics) {
        if (is_hidden_by_libfabric(nic)) make_working(nic);
    }
    view.plan = make_plan(view.machine, view.filters);
    const auto is_gained = [&](NicId id) {
        const NicUse& before = topology.plan.nics[id];
        return !before.usable() || before.network != view.plan.nics[id].network;
    };
    if (std::ranges::none_of(view.plan.usable_nics(), is_gained)) return std::nullopt;
    return view;
}

std::vector<NicId> slow_direct_nics(const Topology& topology, AcceleratorId accelerator) {
    const Machine& machine = topology.machine;
    const Plan& plan = topology.plan;
    const NodeId from = machine.accelerators[accelerator].node;
    std::vector<NicId> found;
    if (!plan.serves(accelerator) || plan.is_pinned(accelerator)) return found;
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        if (plan.nics[id].verdict != Verdict::slow || plan.nics[id].role != Role::rail) continue;
        const auto way = direct_way(machine, plan, from, id);
        if (!way) continue;
        // Those libraries enter a NIC only by its data-direct function, if it has one.
        const auto is_as_good = [&](NicId other) {
            if (!machine.nics[other].data_direct)
                return rail_rate(machine, plan, from, other) >= way->rate;
            const auto others_way = direct_way(machine, plan, from, other);
            return others_way && others_way->rate >= way->rate;
        };
        if (std::ranges::none_of(plan.usable_nics(), is_as_good)) found.push_back(id);
    }
    return found;
}

Plan plan_with_rails_up(const Topology& topology) {
    Topology view = with_hidden_nics(topology).value_or(topology);
    const Speeds rates = line_rates_when_up(view.machine);
    bool has_changed = false;
    for (NicId id = 0; id < rates.size(); ++id) {
        const NicUse& use = view.plan.nics[id];
        if (use.role != Role::rail || use.verdict != Verdict::down) continue;
        make_working(view.machine.nics[id]);
        view.machine.nics[id].line_rate = rates[id];
        has_changed = true;
    }
    return has_changed ? make_plan(view.machine, view.filters) : view.plan;
}

}  // namespace ft
