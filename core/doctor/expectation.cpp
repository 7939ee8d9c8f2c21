// Tells which differences from a good machine are faults.
#include "core/doctor/expectation.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/compare/differences.hpp"
#include "topo/formats/anonymize.hpp"
#include "topo/model/cures.hpp"
#include "topo/plan/reach.hpp"

namespace ft::doctor {
namespace {

/// A capture has stand-ins for the names that identify a host, unless it was told to keep them.
std::vector<Difference> differences_from(const Topology& expected, Topology topology,
                                         std::string_view host_name) {
    const Inventory wanted = inventory_of(expected);
    std::vector<Difference> found = differences(wanted, inventory_of(topology));
    if (found.empty()) return found;
    topology.machine = anonymize(std::move(topology.machine), host_name);
    std::vector<Difference> fewer = differences(wanted, inventory_of(topology));
    return fewer.size() < found.size() ? fewer : found;
}

/// Whether a difference comes only of this process not having been given the device.
bool is_withheld(const Topology& topology, const Difference& difference) {
    const Machine& machine = topology.machine;
    const std::vector<bool> outside = outside_allocation(machine);
    const auto& pci = difference.label.pci;
    if (outside.empty() || !pci) return false;
    // Drivers hide the links to the accelerators that it was not given.
    for (AcceleratorId peer = 0; peer < outside.size(); ++peer) {
        const std::string to_peer = " to " + machine.accelerators[peer].pci.text();
        if (outside[peer] && difference.property.find(to_peer) != std::string::npos) return true;
    }
    // A GPU that its driver has lost cannot be opened either, but only a pod also lacks NICs.
    if (const auto id = machine.find_accelerator(*pci))
        return difference.property == driver_listing ? !topology.plan.serves(*id) : outside[*id];
    return std::ranges::any_of(machine.nics, [&](const Nic& nic) {
        return nic.pci == pci && (nic.inaccessible || nic.name.empty());
    });
}

bool is_skipped(const Difference& difference, const std::set<std::string>& skip) {
    constexpr std::array properties = std::to_array<std::pair<const char*, const char*>>({
        {"acs", "acs"},
        {"ats", "ats"},
        {"iommu", "iommu"},
        {memlock_limit, "memlock"},
        {"peer memory", "peer-memory"},
        {"dma-buf", "dma-buf"},
        {"libfabric", "libfabric"},
        {"partition membership", "partition"},
        {"fabric", "fabric"},
        {port_state, "port"},
        {"speed", "port"},
        {"usable", "port"},
        {"pcie", "pcie-link"},
        {"data direct pcie", "pcie-link"},
        {"nvlink to", "links"},
        {"xgmi to", "links"},
        {"ualink to", "links"},
        {"access to", "links"},
    });
    return std::ranges::any_of(properties, [&](const auto& entry) {
        return difference.property.starts_with(entry.first) && skip.contains(entry.second);
    });
}

Diagnosis diagnose_difference(const Difference& difference) {
    constexpr const char* if_meant = "; if it is meant, capture the good machine again";
    if (difference.property == presence) {
        if (!difference.is_less) return {Status::ok, "the good capture does not have it"};
        return {
            Status::problem, "it is missing", "jobs have less than on the good machine",
            std::string("see `lspci` and the kernel's log, then reseat or replace it") + if_meant};
    }
    std::string what = fmt::format("{} is {}, where {} is expected", difference.property,
                                   difference.b, difference.a);
    if (difference.nature == Nature::name) {
        return {Status::warning, std::move(what), "settings that name it miss it",
                std::string("mend any missing NIC first, then see udev's rules") + if_meant};
    }
    if (difference.nature == Nature::setting) {
        return {Status::problem, std::move(what), "jobs may run otherwise than on the good machine",
                std::string("restore it; `fabtopo diff` lists every difference") + if_meant};
    }
    if (!difference.is_less) return {Status::ok, std::move(what)};
    std::string mend = "check the device, its slot and its cable";
    if (difference.property == memlock_limit) mend = memlock_cure;
    if (difference.property == driver_listing) mend = "see the kernel's log, and load its driver";
    return {Status::problem, std::move(what), "jobs have less than on the good machine",
            mend + if_meant};
}

}  // namespace

std::vector<Finding> check_expectation(const Topology& topology, const DiagnoseOptions& options,
                                       const Unfinished& unfinished) {
    Topology expected = *options.expected;
    if (unfinished.links) expected.machine.interconnect.emplace();
    std::vector<Difference> found =
        differences_from(expected, topology, topology.live ? options.host_name : "");
    std::ranges::stable_sort(found, std::greater{}, [](const Difference& difference) {
        return difference.property == presence && difference.is_less;
    });

    std::set<PciAddress> lost;
    std::set<std::string> down;
    std::vector<Finding> findings;
    for (const Difference& difference : found) {
        const auto& pci = difference.label.pci;
        if (difference.nature == Nature::consequence || difference.nature == Nature::of_one_host ||
            difference.label.filtered || is_skipped(difference, options.skip) ||
            down.contains(difference.id))
            continue;
        if (difference.property == presence) {
            if (pci && difference.is_less && !lost.insert(*pci).second) continue;  // one more port
        } else if (is_withheld(topology, difference)) {
            continue;
        }
        // A port that is down has neither speed nor use, which needs no more words.
        if (difference.property == port_state && difference.is_less) down.insert(difference.id);
        findings.push_back(
            {expect_check, {difference.label.name, pci}, diagnose_difference(difference)});
    }
    if (worst_of(findings) == Status::ok && unfinished.steps.empty())
        findings.push_back({expect_check, {"host"}, {Status::ok, "it has all that is expected"}});
    return findings;
}

}  // namespace ft::doctor
