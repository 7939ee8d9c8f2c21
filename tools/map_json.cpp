#include "tools/map_json.hpp"

#include "tools/json.hpp"

namespace ft::tools {
namespace {

Json accelerator_json(const Topology& topology, AcceleratorId id) {
    const Tree& tree = topology.machine.tree;
    const Accelerator& accelerator = topology.machine.accelerators[id];
    return {{"pci", accelerator.pci.text()},
            {"vendor", name_of(accelerator.vendor)},
            {"model", json_of(model_of(tree[accelerator.node].identity))},
            {"hmem", name_of(iface_of(accelerator.vendor))},
            {"numa", json_of(tree.numa_of(accelerator.node))},
            {"partitions", accelerator.partitions},
            {"rails", rails_json(topology, accelerator.node, topology.plan.accelerators[id].share)},
            {"closest", topology.plan.closest(id)}};
}

Json nic_json(const Topology& topology, NicId id) {
    const Tree& tree = topology.machine.tree;
    const Nic& nic = topology.machine.nics[id];
    const NicUse& use = topology.plan.nics[id];
    const Node& uplink = tree.uplink(nic.node);
    Json domains;
    for (const Endpoint endpoint : all_endpoints)
        domains[name_of(endpoint)] = json_of(topology.domain(id, endpoint));
    return {{"id", id},
            {"name", json_of(use.name)},
            {"pci", json_of(nic.pci)},
            {"port", nic.port},
            {"provider", name_of(use.provider)},
            {"network", name_of(use.network)},
            {"numa", json_of(tree.numa_of(nic.node))},
            {"usable", use.usable()},
            {"reason", json_of(use.reason)},
            {"interface", json_of(nic.netdev)},
            {"subnet", json_of(use.subnet)},
            {"domains", domains},
            {"gbps", json_of(use.bandwidth)},
            {"line_gbps", json_of(nic.line_rate)},
            {"pcie_gbps", json_of(tree[nic.node].link)},
            {"uplink_pci", json_of(uplink.address)},
            {"uplink_gbps", json_of(uplink.link)}};
}

}  // namespace

void print_map_json(const Topology& topology) {
    const Machine& machine = topology.machine;
    const Plan& plan = topology.plan;
    Json map{{"provider", plan.fabric ? Json(name_of(plan.fabric->provider)) : Json()},
             {"network", plan.fabric ? Json(name_of(plan.fabric->network)) : Json()},
             {"vendors", Json::object()},
             {"accelerators", Json::array()},
             {"nics", Json::array()},
             {"numa_nodes", Json::array()},
             {"warnings", topology.warnings}};
    for (const Vendor vendor : all_vendors)
        map["vendors"][name_of(vendor)] = machine.count_accelerators(vendor);
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id)
        map["accelerators"].push_back(accelerator_json(topology, id));
    for (NicId id = 0; id < machine.nics.size(); ++id)
        map["nics"].push_back(nic_json(topology, id));
    for (std::size_t index = 0; index < machine.numa_nodes.size(); ++index) {
        const auto& [id, node, cpus] = machine.numa_nodes[index];
        map["numa_nodes"].push_back(
            {{"id", id},
             {"rails", rails_json(topology, node, plan.numa_nodes[index].share)},
             {"closest", plan.numa_nodes[index].closest}});
    }
    print_json(map);
}

}  // namespace ft::tools
