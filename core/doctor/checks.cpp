#include "core/doctor/checks.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "core/doctor/check_context.hpp"
#include "topo/model/integrated.hpp"
#include "topo/plan/reach.hpp"

namespace ft::doctor {
namespace {

struct Check {
    const char* name;
    void (*run)(const CheckContext&);
};

// Scripts select by these names, so they are frozen.
constexpr std::array all_checks = std::to_array<Check>({
    {"dropped", check_dropped},
    {"locality", check_locality},
    {"rails", check_rails},
    {"balance", check_balance},
    {"distance", check_distance},
    {"access", check_access},
    {"port", check_ports},
    {"partition", check_partitions},
    {"route", check_routes},
    {"pcie-link", check_pcie_links},
    {"acs", check_acs},
    {"ats", check_ats},
    {"iommu", check_iommu},
    {"data-direct", check_data_direct},
    {"peer-memory", check_peer_memory},
    {"dma-buf", check_dmabuf},
    {"libfabric", check_libfabric},
    {"memlock", check_memlock},
    {"links", check_links},
    {"fabric", check_fabric},
});

std::vector<AcceleratorId> given_accelerators(const Machine& machine, const Plan& plan) {
    const std::vector<bool> outside = outside_allocation(machine);
    std::vector<AcceleratorId> given;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        if ((outside.empty() || !outside[id]) && !plan.is_giving_way(id)) given.push_back(id);
    }
    return given;
}

}  // namespace

const char* name_of(Status status) noexcept {
    constexpr std::array names{"ok", "unknown", "warning", "problem"};
    return names[static_cast<std::size_t>(status)];
}

std::vector<Finding> examine(const Topology& topology) {
    std::vector<Finding> findings;
    for (const auto& [name, run] : all_checks) run(CheckContext(topology, name, findings));
    return findings;
}

std::vector<std::string> check_names() {
    std::vector<std::string> names{expect_check, timeout_check};
    for (const Check& check : all_checks) names.emplace_back(check.name);
    names.emplace_back(probe_check);
    return names;
}

Status worst_of(const std::vector<Finding>& findings) {
    Status worst = Status::ok;
    for (const Finding& finding : findings) worst = std::max(worst, finding.diagnosis.status);
    return worst;
}

std::size_t number_with(const std::vector<Finding>& findings, Status status) {
    return static_cast<std::size_t>(std::ranges::count(
        findings, status, [](const Finding& finding) { return finding.diagnosis.status; }));
}

bool is_complete(const std::vector<Finding>& findings) {
    return std::ranges::none_of(findings, [](const Finding& finding) {
        return finding.check == timeout_check || finding.check == discovery_check;
    });
}

Device accelerator_device(const Topology& topology, AcceleratorId id) {
    const PciAddress address = topology.machine.accelerators[id].pci;
    return {address.text(), address};
}

Device nic_device(const Topology& topology, NicId id) {
    return {topology.label(id), topology.machine.nics[id].pci};
}

bool has_rdma_fabric(const Plan& plan) noexcept {
    return plan.fabric && plan.fabric->network != Network::ip;
}

bool is_integrated(const Machine& machine, AcceleratorId id) {
    constexpr std::uint16_t gb10 = 0x2e12;
    constexpr std::uint32_t gen1 = 2500;
    const Accelerator& gpu = machine.accelerators[id];
    if (gpu.vendor != Vendor::nvidia) {
        const std::vector<bool> integrated = integrated_beside_discrete(machine);
        return !integrated.empty() && integrated[id];
    }
    if (machine.tree[gpu.node].identity.device == gb10) return true;
    // Such a GPU only poses as a PCIe device: one lane to a root port, and both can do only Gen1.
    if (!machine.health) return false;
    const auto& pci = machine.health->pci;
    const auto own = pci.find(gpu.pci);
    if (own == pci.end() || !own->second.upstream) return false;
    const auto port = pci.find(*own->second.upstream);
    return port != pci.end() && !port->second.upstream && own->second.current.lanes == 1U &&
           own->second.most.megatransfers == gen1 && port->second.most.megatransfers == gen1;
}

Diagnosis not_recorded() {
    return {Status::unknown, "not checked, since the recording lacks the settings",
            "a fault here would go unseen",
            "run `fabtopo doctor` or `fabtopo capture` on the machine itself"};
}

CheckContext::CheckContext(const Topology& subject, const char* check,
                           std::vector<Finding>& findings)
    : topology(subject),
      machine(subject.machine),
      plan(subject.plan),
      health(machine.health ? &*machine.health : nullptr),
      accelerators(given_accelerators(machine, plan)),
      is_in_allocation(std::ranges::count(closed_accelerators(machine), true) > 0),
      check_(check),
      findings_(findings) {}

void CheckContext::report(Device device, Diagnosis diagnosis, std::optional<LinkState> link) const {
    findings_.push_back({check_, std::move(device), std::move(diagnosis), std::nullopt, link});
}

void CheckContext::report_accelerator(AcceleratorId id, Diagnosis diagnosis) const {
    report(accelerator_device(topology, id), std::move(diagnosis));
}

void CheckContext::report_nic(NicId id, Diagnosis diagnosis) const {
    report(nic_device(topology, id), std::move(diagnosis));
}

const PciHealth* CheckContext::pci_facts(std::optional<PciAddress> address) const {
    if (health == nullptr || !address) return nullptr;
    const auto found = health->pci.find(*address);
    return found == health->pci.end() ? nullptr : &found->second;
}

const RdmaHealth* CheckContext::rdma_facts(NicId id) const {
    if (health == nullptr) return nullptr;
    const auto found = std::ranges::find(health->rdma, machine.nics[id].name, &RdmaHealth::name);
    return found == health->rdma.end() ? nullptr : &*found;
}

std::vector<PciAddress> CheckContext::bridges_above(PciAddress address) const {
    std::vector<PciAddress> bridges;
    for (const PciHealth* below = pci_facts(address);
         below != nullptr && pci_facts(below->upstream) != nullptr &&
         bridges.size() < Tree::max_depth;
         below = pci_facts(below->upstream)) {
        bridges.push_back(*below->upstream);
    }
    return bridges;
}

bool CheckContext::in_virtual_machine() const {
    return health != nullptr && health->virtual_machine == true;
}

Model CheckContext::model_at(NodeId function) const {
    const PciIdentity& identity = machine.tree[function].identity;
    return {identity.vendor, identity.device};
}

std::vector<std::vector<AcceleratorId>> CheckContext::twins() const {
    std::map<std::tuple<Vendor, Model, std::uint32_t>, std::size_t> places;
    std::vector<std::vector<AcceleratorId>> sets;
    for (const AcceleratorId id : accelerators) {
        const Accelerator& one = machine.accelerators[id];
        const auto [place, is_new] =
            places.try_emplace({one.vendor, model_at(one.node), one.partitions}, sets.size());
        if (is_new) sets.emplace_back();
        sets[place->second].push_back(id);
    }
    return sets;
}

std::size_t CheckContext::own_ports_up(AcceleratorId id) const {
    return static_cast<std::size_t>(std::ranges::count_if(machine.nics, [&](const Nic& nic) {
        return nic.pci == machine.accelerators[id].pci && nic.network != Network::ip &&
               nic.state == PortState::up;
    }));
}

}  // namespace ft::doctor
