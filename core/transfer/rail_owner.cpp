#include "core/transfer/rail_owner.hpp"

#include <algorithm>
#include <set>

#include "core/unweighted.hpp"
#include "hmem/host_memory.hpp"

namespace ft {
namespace {

/// The only accelerator of that vendor with this NIC among its closest, if there is just one.
std::optional<AcceleratorId> sole_neighbour(const Topology& topology, Vendor vendor, NicId nic) {
    std::optional<AcceleratorId> found;
    for (const Group& group : topology.plan.groups) {
        if (!std::ranges::binary_search(group.closest, nic)) continue;
        for (const AcceleratorId id : group.accelerators) {
            if (topology.machine.accelerators[id].vendor != vendor) continue;
            if (found) return std::nullopt;
            found = id;
        }
    }
    return found;
}

/// Neuron names an EFA and no accelerator. The planned rails that follow it are those of the
/// accelerator, else of the one whose share holds that EFA.
std::optional<RailOwner> owner_by_attached_nic(const Topology& topology, Range& range) {
    const auto& nics = topology.machine.nics;
    const auto found = std::ranges::find(nics, range.attached_nic, &Nic::pci);
    const auto nic = static_cast<NicId>(found - nics.begin());
    if (found == nics.end() || !topology.plan.nics[nic].usable()) return std::nullopt;
    if (!range.accelerator)
        range.accelerator = sole_neighbour(topology, vendor_of(range.iface).value(), nic);
    range.numa = topology.machine.tree.numa_of(
        range.accelerator ? topology.machine.accelerators[*range.accelerator].node : found->node);

    std::optional<AcceleratorId> planned = range.accelerator;
    for (AcceleratorId id = 0; !planned && id < topology.plan.accelerators.size(); ++id) {
        if (std::ranges::binary_search(topology.plan.accelerators[id].rails, nic)) planned = id;
    }
    return RailOwner{.accelerator = planned, .attached_nic = nic};
}

}  // namespace

std::optional<Slice> slice_of_process(const Topology& topology) {
    const auto choice = process_accelerator(topology.machine, topology.named_accelerator);
    return choice ? std::optional(choice->slice) : std::nullopt;
}

RailOwner owner_of_choices(const std::vector<Choice>& choices) {
    RailOwner owner;
    for (const Choice& choice : choices) owner.several.push_back(choice.slice.accelerator);
    return owner;
}

RailOwner owner_of_process(const Topology& topology, std::optional<Slice> slice) {
    if (slice) return {.accelerator = slice->accelerator};
    const auto devices = process_devices(topology.machine, topology.named_accelerator);
    if (devices.size() == 1) return {.accelerator = devices[0].slice.accelerator};
    if (!devices.empty()) return owner_of_choices(devices);
    return {.numa_index = bound_numa_node(topology.machine)};
}

RailOwner owner_of_range(const Topology& topology, Range& range) {
    if (range.attached_nic) {
        if (const auto owner = owner_by_attached_nic(topology, range)) return *owner;
    }
    if (range.accelerator || range.iface != HmemIface::system)
        return {.accelerator = range.accelerator};
    const auto& nodes = topology.machine.numa_nodes;
    if (!range.numa && nodes.size() == 1 && topology.live) range.numa = nodes[0].id;
    // Registration touches the pages that nothing has touched yet.
    const auto node =
        std::ranges::find(nodes, range.numa ? range.numa : current_numa_node(), &NumaNode::id);
    if (node == nodes.end()) return {};
    range.numa = node->id;
    return {.numa_index = static_cast<std::size_t>(node - nodes.begin())};
}

std::vector<NicId> rails_of(const Plan& plan, const RailOwner& owner, bool closest) {
    std::vector<NicId> rails;
    if (const auto id = owner.accelerator) {
        rails = closest ? plan.closest(*id) : plan.accelerators[*id].rails;
    } else if (!owner.several.empty()) {
        std::set<NicId> all;
        for (const AcceleratorId member : owner.several) {
            const std::vector<NicId> own = rails_of(plan, {.accelerator = member}, closest);
            all.insert(own.begin(), own.end());
        }
        rails.assign(all.begin(), all.end());
    } else if (const auto index = owner.numa_index) {
        rails = closest ? plan.numa_nodes[*index].closest : plan.numa_nodes[*index].rails;
    } else if (!owner.attached_nic) {
        rails = plan.usable_nics();
    }
    if (const auto nic = owner.attached_nic) {
        std::erase(rails, *nic);
        rails.insert(rails.begin(), *nic);
    }
    return rails;
}

std::vector<NicId> even_rails_of(const Plan& plan, const RailOwner& owner) {
    if (owner.accelerator) return even_rails(plan.accelerators[*owner.accelerator]);
    if (owner.several.empty()) return rails_of(plan, owner, false);
    std::set<NicId> all;
    for (const AcceleratorId member : owner.several)
        std::ranges::copy(even_rails(plan.accelerators[member]), std::inserter(all, all.end()));
    return {all.begin(), all.end()};
}

}  // namespace ft
