#include "core/surveyed.hpp"

#include "core/launch/process.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/load/fingerprint.hpp"
#include "topo/system/link_mark.hpp"

namespace ft {
namespace {

NicHardware hardware_of(const Topology& topology, NicId id) {
    const Nic& nic = topology.machine.nics[id];
    const PciIdentity& identity = topology.machine.tree[nic.node].identity;
    NicHardware hardware{printable(nic.name), nic.pci, nic.port};
    if (nic.pci && identity.vendor && identity.device)
        hardware.model = fmt::format("{:04x}:{:04x}", *identity.vendor, *identity.device);
    if (topology.live) hardware.address = hardware_address(topology.live->sysfs, nic);
    return hardware;
}

}  // namespace

std::string surveyed_host_name() {
    const std::string given(trim(resolve(Setting::host_id)));
    return printable(given.empty() ? own_host_name() : given);
}

SurveyedNic describe_for_survey(const Topology& topology, NicId id) {
    SurveyedNic entry{hardware_of(topology, id)};
    if (const auto& live = topology.live)
        entry.link_mark = link_mark(live->sysfs, boot_id(live->sysfs), topology.machine.nics[id]);
    if (const NicUse& use = topology.plan.nics[id]; use.evidence != Evidence::user)
        entry.was_rail = use.role == Role::rail;
    return entry;
}

}  // namespace ft
