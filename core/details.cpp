#include "core/details.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/launch/cpus.hpp"
#include "topo/plan/reach.hpp"
#include "topo/plan/ways.hpp"

namespace ft {

std::string model_name(const Machine& machine, const Accelerator& accelerator) {
    const char* const model = model_of(machine.tree[accelerator.node].identity);
    return model != nullptr ? model : title_of(accelerator.vendor);
}

std::vector<AcceleratorDetails> accelerator_details(const Topology& topology) {
    const Machine& machine = topology.machine;
    const NearCpus near(machine);
    std::map<NodeId, std::string> cpus;  // Spelling a set out is slow, so it is done once a place.
    const std::vector<bool> closed = closed_accelerators(machine);
    std::vector<AcceleratorDetails> list(machine.accelerators.size());
    for (AcceleratorId id = 0; id < list.size(); ++id) {
        AcceleratorDetails& details = list[id];
        if (const auto place = near.place_around(machine.accelerators[id].node)) {
            if (!cpus.contains(*place)) cpus[*place] = near.of(*place).text();
            details.cpus = cpus[*place];
        }
        details.root_bus = machine.tree.root_bus(machine.accelerators[id].node);
        details.accessible = !closed[id];
        details.pinned = topology.plan.is_pinned(id);
    }
    for (const DriverDevice& device : machine.driver_devices) {
        const auto id = machine.find_accelerator(device.pci);
        if (!id || device.partition != 0) continue;
        list[*id].uuid = device.uuid;
        list[*id].device_node = device.device_node;
    }
    return list;
}

NicDetails nic_details(const Topology& topology, NicId id) {
    const Machine& machine = topology.machine;
    const Nic& nic = machine.nics[id];
    NicDetails details{.root_bus = machine.tree.root_bus(nic.node),
                       .pcie_rate_only = is_pcie_rate_only(machine, topology.plan, id)};
    if (!nic.verbs_node.empty()) details.device_node = "/dev/infiniband/" + nic.verbs_node;
    if (nic.accelerator_side() != nic.node)
        details.data_direct = machine.tree[nic.accelerator_side()].address;
    if (nic.flow_rate < topology.plan.nics[id].bandwidth) details.flow_rate = nic.flow_rate;
    return details;
}

std::string root_bus_name(std::optional<PciAddress> root_bus) {
    return root_bus ? fmt::format("pci{:04x}:{:02x}", root_bus->domain, root_bus->bus) : "";
}

std::vector<std::size_t> populated_numa_nodes(const Machine& machine) {
    const bool knows_cpus = std::ranges::any_of(
        machine.numa_nodes, [](const NumaNode& numa) { return !numa.cpus.empty(); });
    std::vector<bool> has_device(machine.tree.size());
    const auto mark = [&](NodeId device) {
        if (const auto numa = machine.tree.enclosing(device, NodeKind::numa))
            has_device[*numa] = true;
    };
    for (const Accelerator& accelerator : machine.accelerators) mark(accelerator.node);
    for (const Nic& nic : machine.nics) mark(nic.node);
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < machine.numa_nodes.size(); ++index) {
        const NumaNode& numa = machine.numa_nodes[index];
        if (!knows_cpus || !numa.cpus.empty() || has_device[numa.node]) indices.push_back(index);
    }
    return indices;
}

std::optional<PciAddress> address_of(const Machine& machine, const Bottleneck& bottleneck) {
    if (bottleneck.link) return machine.tree[*bottleneck.link].address;
    return bottleneck.nic ? machine.nics[*bottleneck.nic].pci : std::nullopt;
}

std::string describe(const Topology& topology, const Bottleneck& bottleneck) {
    if (bottleneck.nic) {
        const std::size_t more = bottleneck.other_full_nics;
        return fmt::format("the {} of {}{}", bottleneck.link ? "PCIe link" : "port",
                           topology.label(*bottleneck.nic),
                           more > 0 ? fmt::format(" and {} more", more) : "");
    }
    const Node& device = topology.machine.tree[bottleneck.link.value_or(Tree::root)];
    if (!device.address) return "a PCIe link";
    return fmt::format("the PCIe link of {}{}", device.is_bridge() ? "switch " : "",
                       device.address->text());
}

std::vector<std::string> describe(const Topology& topology, const MemoryRails& memory) {
    std::vector<std::string> words = topology.labels(memory.rails);
    for (std::size_t at = 0; at < words.size(); ++at)
        words[at] += fmt::format(" {:.3g}%", 100 * memory.weights[at]);
    return words;
}

void NicsByRemark::add(const std::string& remark, NicId id) {
    const auto [place, is_new] = places_.try_emplace(remark, entries_.size());
    if (is_new) entries_.push_back({remark, {}});
    entries_[place->second].second.push_back(id);
}

NicsByRemark unused_nics(const Plan& plan) {
    NicsByRemark unused;
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        if (!plan.nics[id].usable()) unused.add(plan.nics[id].reason, id);
    }
    return unused;
}

}  // namespace ft
