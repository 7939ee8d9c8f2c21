#include "core/transfer/rail_domains.hpp"

#include <string_view>

#include "core/transfer/rail_info.hpp"
#include "topo/base/error.hpp"
#include "topo/model/path.hpp"
#include "topo/system/fabric_domains.hpp"

namespace ft {
namespace {

/// Through the GPU's PCIe window a NIC gains only if it need not cross a host bridge.
bool gains_by_pcie_mapping(const Machine& machine, const Range& range, std::optional<NicId> nic) {
    if (!range.accelerator || !nic) return false;
    const Accelerator& accelerator = machine.accelerators[*range.accelerator];
    const auto path = path_between(machine.tree, accelerator.node, machine.nics[*nic].node);
    return row_of(accelerator.vendor).has_pcie_mapping && path && *path <= Path::pxb;
}

}  // namespace

RailDomain sole_domain(const Topology& topology, const Target& target) {
    RailDomain found{target};
    const auto device = device_of(*target.info);
    for (NicId id = 0; device && id < topology.machine.nics.size(); ++id) {
        if (!topology.is_on(*device, id) || is_on_other_port(topology, *target.info, id)) continue;
        if (topology.plan.nics[id].usable()) return {target, 0, id};
        if (!found.nic) found.nic = id;
    }
    return found;
}

RailDomain domain_on_rail(const Topology& topology, NicId rail, const DomainList& domains) {
    // A region is valid for all ports of its device, so another port's domain will do at need.
    std::optional<RailDomain> of_device;
    for (std::size_t index = 0; index < domains.count; ++index) {
        const std::optional<Target> target = domains.at(index);
        if (!target || !topology.is_on(*target->info, rail)) continue;
        const RailDomain domain{*target, index, rail};
        if (!is_on_other_port(topology, *domain.target.info, rail)) return domain;
        if (!of_device) of_device = domain;
    }
    if (of_device) return *of_device;
    throw Error(ENODEV, "none of the domains is on the rail {} of provider {}",
                topology.label(rail), name_of(topology.plan.nics[rail].provider));
}

Target target_for(const Topology& topology, const Range& range, const RailDomain& domain) {
    Target target = domain.target;
    target.pcie_mapping =
        target.pcie_mapping && gains_by_pcie_mapping(topology.machine, range, domain.nic);
    return target;
}

VariableValue endpoint_selector(const Topology& topology, NicId id) {
    const ProviderRow& row = row_of(topology.plan.nics[id].provider);
    if (!row.selector.decides_at_enable) return {};
    const std::string& name = topology.machine.nics[id].name;
    const std::string_view prefix = row.domains.unit_prefix;
    if (!name.starts_with(prefix) || !unit_number(row.provider, name))
        throw Error(ENODATA, "{} needs a unit number, and {} tells none", row.selector.variable,
                    topology.label(id));
    return {row.selector.variable, name.c_str() + prefix.size()};
}

}  // namespace ft
