#include "core/transfer/nixl.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <rdma/fabric.h>

#include "core/transfer/nixl_providers.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"

namespace ft {
namespace {

std::size_t whole_gbps(std::optional<Bandwidth> rate) {
    return rate.value_or(Bandwidth()).in_mbps() / 1000;
}

std::size_t average_gbps(const std::vector<std::optional<Bandwidth>>& rates) {
    Bandwidth total;
    std::size_t known = 0;
    for (const auto& rate : rates) {
        total += rate.value_or(Bandwidth());
        known += rate ? 1U : 0U;
    }
    return known == 0 ? 0 : whole_gbps(total / known);
}

}  // namespace

NixlView::NixlView(const Topology& topology, const fi_info* infos) : topology_(topology) {
    list_devices(infos);
    if (devices_.empty()) {
        std::string reasons;
        for (const NicUse& use : topology.plan.nics) {
            if (!use.name.empty() && !use.usable()) reasons += "; " + use.name + ": " + use.reason;
        }
        throw Error(ENODEV, "fabtopo: no NIC is usable{}", reasons);
    }
    measure_root_ports();
    find_figures();
    if (topology.plan.fabric->network == Network::ip) {
        warn_of_idle_rdma(topology);
    } else {
        warn_of_other_provider(topology, infos);
        warn_of_separate_rails();
    }
}

void NixlView::list_devices(const fi_info* infos) {
    const Machine& machine = topology_.machine;
    std::map<std::string, NicId> unlisted;
    for (const NicId id : topology_.plan.usable_nics()) {
        if (const char* const domain = topology_.domain(id, Endpoint::rdm))
            unlisted.emplace(domain, id);
    }
    for (const fi_info* info = infos; info != nullptr; info = info->next) {
        if (info->domain_attr == nullptr || info->domain_attr->name == nullptr) continue;
        const auto found = unlisted.extract(info->domain_attr->name);
        if (!found) continue;
        const Nic& nic = machine.nics[found.mapped()];
        const bool is_ip = topology_.plan.nics[found.mapped()].network == Network::ip;
        devices_.push_back({.domain = found.key(),
                            .nic = found.mapped(),
                            .numa = machine.tree.numa_of(nic.node),
                            .is_card = nic.pci && !is_ip,
                            .link_gbps = whole_gbps(machine.tree[nic.node].link)});
        // The backend stripes over all that it is given, and an IP host's further interfaces
        // seldom reach the same peers.
        if (is_ip) break;
    }
}

void NixlView::measure_root_ports() {
    const Machine& machine = topology_.machine;
    std::map<PciAddress, std::vector<NixlDevice*>> below;
    for (NixlDevice& device : devices_) {
        const auto port = machine.tree.uplink(machine.nics[device.nic].node).address;
        if (device.is_card && port) below[*port].push_back(&device);
    }
    const auto bus_of = [](PciAddress address) {
        return std::pair(static_cast<std::uint16_t>(address.domain), address.bus);
    };
    std::multiset<std::pair<std::uint16_t, std::uint8_t>> buses;
    for (const auto& port : below) buses.insert(bus_of(port.first));
    for (const auto& [address, devices] : below) {
        const Nic& first = machine.nics[devices.front()->nic];
        // Rounded up, so that n links of a width fit into one of n times that width.
        std::size_t gbps =
            (machine.tree.uplink(first.node).link.value_or(Bandwidth()).in_mbps() + 999) / 1000;
        std::size_t links = 0;
        bool all_known = true;
        for (const NixlDevice* const device : devices) {
            links += device->link_gbps;
            all_known = all_known && device->link_gbps != 0;
        }
        if (all_known) gbps = std::min(gbps, links);
        for (NixlDevice* const device : devices) {
            device->root_port = buses.count(bus_of(address)) == 1 ? address : first.pci;
            device->root_port_gbps = gbps;
        }
    }
}

void NixlView::find_figures() {
    const Machine& machine = topology_.machine;
    std::vector<std::optional<Bandwidth>> lines;
    std::vector<std::optional<Bandwidth>> links;
    std::set<std::optional<PciAddress>> ports;
    std::set<std::uint32_t> nodes;
    std::size_t all_ports_gbps = 0;
    for (const NixlDevice& device : devices_) {
        if (!device.is_card) continue;
        const Nic& nic = machine.nics[device.nic];
        lines.push_back(nic.line_rate);
        links.push_back(machine.tree[nic.node].link);
        if (!ports.insert(device.root_port).second || !device.numa || device.root_port_gbps == 0)
            continue;
        nodes.insert(*device.numa);
        all_ports_gbps += device.root_port_gbps;
    }
    figures_ = {lines.size(), average_gbps(lines), average_gbps(links)};
    if (nodes.empty()) return;
    figures_.node_gbps = all_ports_gbps / nodes.size();
    figures_.cards_per_node = figures_.cards / nodes.size();
}

void NixlView::warn_of_separate_rails() const {
    const Plan& plan = topology_.plan;
    if (!plan.wiring || devices_.size() < 2) return;
    std::set<std::string> subnets;
    for (const NixlDevice& device : devices_) subnets.insert(plan.nics[device.nic].subnet);
    subnets.erase("");
    if (!plan.wiring->isolated && (plan.wiring->routed || subnets.size() < 2)) return;
    topology_.log.write(LogLevel::warn,
                        "the wiring is '{}', but NIXL assumes that every rail reaches every other: "
                        "a transfer between memories that have different rails will stall",
                        name_of(*plan.wiring));
}

std::size_t NixlView::served(Vendor vendor) const {
    const bool is_ip = topology_.plan.nics[devices_.front().nic].network == Network::ip;
    return is_ip ? 0 : topology_.machine.count_accelerators(vendor);
}

std::optional<AcceleratorId> NixlView::accelerator_at(std::string_view pci) const {
    const auto address = PciAddress::parse(pci);
    return address ? topology_.machine.find_accelerator(*address) : std::nullopt;
}

std::vector<std::size_t> NixlView::rails_of(AcceleratorId id) const {
    std::vector<std::size_t> places;
    for (const NicId nic : positional_rails(topology_.plan, id)) {
        const auto device = std::ranges::find(devices_, nic, &NixlDevice::nic);
        if (device != devices_.end())
            places.push_back(static_cast<std::size_t>(device - devices_.begin()));
    }
    return places;
}

std::vector<std::size_t> NixlView::devices_for(std::string_view pci) const {
    std::vector<std::size_t> places;
    if (const auto id = accelerator_at(pci)) places = rails_of(*id);
    // Under Neuron the backend asks with the address of the EFA that the memory is attached to.
    const auto address = PciAddress::parse(pci);
    for (std::size_t at = 0; address && places.empty() && at < devices_.size(); ++at) {
        if (topology_.machine.nics[devices_[at].nic].pci == address) places.push_back(at);
    }
    if (!places.empty()) return places;
    topology_.log.write(LogLevel::warn,
                        "no rails are known for the bus id '{}', so all {} are used", pci,
                        devices_.size());
    places.resize(devices_.size());
    std::iota(places.begin(), places.end(), 0);
    return places;
}

std::optional<Vendor> NixlView::vendor_for(std::string_view pci) const {
    const Machine& machine = topology_.machine;
    if (const auto id = accelerator_at(pci)) return machine.accelerators[*id].vendor;
    for (const Vendor vendor : {Vendor::nvidia, Vendor::amd, Vendor::aws}) {
        if (machine.count_accelerators(vendor) != 0) return vendor;
    }
    if (machine.accelerators.empty()) return std::nullopt;
    return machine.accelerators.front().vendor;
}

std::string NixlView::summary() const {
    std::string text = std::string(name_of(topology_.plan.fabric->provider)) + ":";
    for (const NixlDevice& device : devices_) text += " " + device.domain;
    for (AcceleratorId id = 0; id < topology_.machine.accelerators.size(); ++id) {
        const Accelerator& accelerator = topology_.machine.accelerators[id];
        text += fmt::format("\n{} {}:", name_of(accelerator.vendor), accelerator.pci.text());
        for (const std::size_t at : rails_of(id)) text += " " + devices_[at].domain;
    }
    return text + "\n";
}

}  // namespace ft
