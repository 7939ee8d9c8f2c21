#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/doctor/check_context.hpp"
#include "core/doctor/pcie_routes.hpp"
#include "topo/base/text.hpp"

namespace ft::doctor {
namespace {

Diagnosis not_in_sysfs(const CheckContext& context) {
    if (context.health == nullptr) return not_recorded();
    return {Status::unknown, "sysfs does not show the device", "a fault here would go unseen",
            "run where /sys/bus/pci is the host's"};
}

Diagnosis needs_root(const char* what, const char* cost) {
    return {Status::unknown, fmt::format("{} cannot be read without root", what), cost,
            "run `fabtopo doctor` as root, with CAP_SYS_ADMIN"};
}

/// The same for every finding, so that following one undoes no other.
std::string acs_mend(const CheckContext& context) {
    // Without the other tenants' NICs, the plan does not tell their routes.
    if (context.is_in_allocation && std::ranges::any_of(context.machine.nics, &Nic::inaccessible))
        return "run `fabtopo doctor` on the host, which gives one kernel argument for all ports";
    const std::string argument = acs_argument(context);
    if (argument.starts_with("pci=config_acs")) {
        return fmt::format(
            "run rdma-core's `rdma_topo write-grub-acs`, or boot Linux 6.11 or later with '{}'",
            argument);
    }
    return fmt::format(
        "unless this host runs virtual machines, turn ACS off in the firmware, or boot with '{}'",
        argument);
}

Diagnosis diagnose_fitting_ports(const PcieRoute& route) {
    if (route.unreadable) return needs_root("ACS", "traffic may detour through the CPU");
    if (route.unrecorded) {
        return {Status::unknown,
                "the recording lacks a port that data direct uses; the others are right",
                "a fault there would go unseen", "capture the machine again"};
    }
    if (route.way == Way::data_direct) return {Status::ok, "ACS is set as data direct needs"};
    if (route.way == Way::coherent)
        return {Status::ok,
                "its rail reaches it over the CPU's own link, to which ACS does not apply"};
    return {Status::ok, "ACS redirects nothing on the way to its rail"};
}

std::string misfits_text(const CheckContext& context, const PcieRoute& route) {
    const bool data_direct = route.way == Way::data_direct;
    std::vector<std::string> ports;
    for (const PciAddress port : route.misfits) {
        ports.push_back(data_direct ? fmt::format("{} has {:07b} and needs {}", port.text(),
                                                  *context.pci_facts(port)->controls->acs,
                                                  route.ports.at(port))
                                    : port.text());
    }
    const std::string rail = context.topology.label(route.rail);
    return data_direct
               ? fmt::format("ACS is not set for data direct with {}: {}", rail, join(ports, ", "))
               : fmt::format("ACS redirects its traffic with {} at {}", rail, join(ports, ", "));
}

Diagnosis diagnose_acs(const CheckContext& context, const PcieRoute& route,
                       const std::string& mend) {
    if (route.way == Way::unknown) return not_in_sysfs(context);
    if (route.misfits.empty()) return diagnose_fitting_ports(route);
    const std::string what = misfits_text(context, route);
    if (route.way == Way::data_direct) {
        return {context.in_virtual_machine() ? Status::warning : Status::problem, what,
                "registering memory for data direct may fail, or its traffic detours through the "
                "CPU",
                mend};
    }
    if (context.in_virtual_machine()) return {Status::ok, what + ", as a virtual machine needs"};
    if (route.passes_by_ats) return {Status::ok, what + ", but lets the NIC's ATS requests pass"};
    if (route.way == Way::through_cpu) {
        return {Status::warning, what,
                "traffic passes the CPU anyway, but now also its IOMMU, which may slow it", mend};
    }
    // Without a flag to read, this may be a virtual machine after all.
    return {context.health->virtual_machine == false ? Status::problem : Status::warning, what,
            "traffic detours through the CPU instead of turning at the switch: it is slower, and "
            "may stall",
            mend};
}

/// ATS is what lets traffic turn at the switch while ACS stays on.
Diagnosis diagnose_ats(const CheckContext& context, const PcieRoute& route) {
    if (route.way == Way::unknown) return not_in_sysfs(context);
    const bool on_a_switch = route.way == Way::on_a_switch;
    // A guest does not see the host's ports, which redirect.
    const bool needed =
        (on_a_switch && !route.misfits.empty()) ||
        (context.in_virtual_machine() && (on_a_switch || route.way == Way::through_cpu));
    if (!needed && !(on_a_switch && route.unreadable))
        return {Status::ok, "its traffic has no need of ATS"};
    const auto& controls = context.pci_facts(context.machine.nics[route.rail].pci)->controls;
    if (!controls || !needed) return needs_root("ATS", "traffic may detour through the CPU");
    if (!controls->ats) return {Status::ok, "it has no ATS to turn on"};
    if (uses_ats(context, route.rail)) return {Status::ok, "ATS is on"};
    return {Status::warning, "it has ATS, but ATS is off",
            "under ACS, traffic detours through the CPU for its addresses to be translated",
            "turn ATS on in the NIC's firmware, and in the host's IOMMU and hypervisor"};
}

Diagnosis diagnose_iommu(const CheckContext& context, const PcieRoute& route) {
    const PciHealth* const facts = context.pci_facts(context.machine.nics[route.rail].pci);
    if (facts == nullptr) return not_in_sysfs(context);
    if (facts->iommu == "none") return {Status::ok, "it is behind no IOMMU"};
    if (facts->iommu == "identity") return {Status::ok, "the IOMMU passes its traffic through"};
    if (route.way == Way::data_direct)
        return {Status::ok, "its data-direct traffic turns at the switch, below the IOMMU"};
    if (route.way == Way::coherent)
        return {Status::ok, "the IOMMU treats the accelerator's memory as it does the host's"};
    const std::string mend =
        "boot with iommu=pt (iommu.passthrough=1 on Arm), unless the isolation is wanted";
    if (!facts->iommu.starts_with("DMA")) {
        return {Status::unknown,
                facts->iommu.empty() ? "its IOMMU group has no type to read"
                                     : "its IOMMU group has the type " + facts->iommu,
                "the IOMMU may slow its traffic", mend};
    }
    return {Status::warning, fmt::format("the IOMMU translates its addresses ({})", facts->iommu),
            "transfers to an accelerator pass the IOMMU: slower, and some drivers' fail", mend};
}

/// A device has a diagnosis for each route. Those that are ok count only if all are.
void report_once(const CheckContext& context,
                 std::map<std::uint32_t, std::vector<Diagnosis>>& found,
                 Device (*device)(const Topology&, std::uint32_t)) {
    for (auto& [id, diagnoses] : found) {
        const Status worst = std::ranges::max(diagnoses, {}, &Diagnosis::status).status;
        std::set<std::string> said;
        for (Diagnosis& diagnosis : diagnoses) {
            if ((diagnosis.status != Status::ok || worst == Status::ok) &&
                said.insert(diagnosis.what).second) {
                context.report(device(context.topology, id), std::move(diagnosis));
            }
        }
    }
}

}  // namespace

void check_acs(const CheckContext& context) {
    const std::string mend = acs_mend(context);
    std::map<AcceleratorId, std::vector<Diagnosis>> found;
    for (const PcieRoute& route : pcie_routes(context, context.accelerators))
        found[route.accelerator].push_back(diagnose_acs(context, route, mend));
    report_once(context, found, accelerator_device);
}

void check_ats(const CheckContext& context) {
    std::map<NicId, std::vector<Diagnosis>> found;
    for (const PcieRoute& route : pcie_routes(context, context.accelerators))
        found[route.rail].push_back(diagnose_ats(context, route));
    report_once(context, found, nic_device);
}

void check_iommu(const CheckContext& context) {
    std::map<NicId, std::vector<Diagnosis>> found;
    for (const PcieRoute& route : pcie_routes(context, context.accelerators))
        found[route.rail].push_back(diagnose_iommu(context, route));
    report_once(context, found, nic_device);
}

}  // namespace ft::doctor
