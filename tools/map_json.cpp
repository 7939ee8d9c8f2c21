#include "tools/map_json.hpp"

#include "core/details.hpp"
#include "tools/json.hpp"
#include "topo/plan/ways.hpp"

namespace ft::tools {
namespace {

Json split_json(const MemoryRails& memory) {
    Json parts = Json::array();
    for (std::size_t at = 0; at < memory.rails.size(); ++at)
        parts.push_back({{"id", memory.rails[at]}, {"weight", memory.weights[at]}});
    return parts;
}

Json bottleneck_json(const Topology& topology, const std::optional<Bottleneck>& bottleneck) {
    if (!bottleneck) return {};
    return {{"kind", bottleneck->link ? "pcie" : "port"},
            {"nic", json_of(bottleneck->nic)},
            {"pci", json_of(address_of(topology.machine, *bottleneck))},
            {"gbps", json_of(bottleneck->capacity)},
            {"text", describe(topology, *bottleneck)}};
}

Json accelerator_json(const Topology& topology, AcceleratorId id, const AcceleratorDetails& details,
                      const std::optional<Bottleneck>& bottleneck) {
    const AcceleratorRails& own = topology.plan.accelerators[id];
    const Tree& tree = topology.machine.tree;
    const Accelerator& accelerator = topology.machine.accelerators[id];
    return {
        {"pci", accelerator.pci.text()},
        {"vendor", name_of(accelerator.vendor)},
        {"model", json_of(model_of(tree[accelerator.node].identity))},
        {"hmem", name_of(iface_of(accelerator.vendor))},
        {"numa", json_of(tree.numa_of(accelerator.node))},
        {"partitions", accelerator.partitions},
        {"rails", rails_json(topology, accelerator.node, own)},
        {"closest", topology.plan.closest(id)},
        {"gbps", json_of(total_rate(topology.machine, topology.plan, accelerator.node, own.rails))},
        {"split", split_json(own)},
        {"expected_gbps", json_of(own.expected)},
        {"surveyed", is_surveyed(topology.plan, own)},
        {"bottleneck", bottleneck_json(topology, bottleneck)},
        {"pinned", details.pinned},
        {"accessible", details.accessible},
        {"cpus", json_of(details.cpus)},
        {"uuid", json_of(details.uuid)},
        {"device_node", json_of(details.device_node)},
        {"root_bus", json_of(root_bus_name(details.root_bus))}};
}

Json nic_json(const Topology& topology, NicId id) {
    const Tree& tree = topology.machine.tree;
    const Nic& nic = topology.machine.nics[id];
    const NicUse& use = topology.plan.nics[id];
    const Node& uplink = tree.uplink(nic.node);
    const NicDetails details = nic_details(topology, id);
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
            {"role", name_of(use.role)},
            {"evidence", name_of(use.evidence)},
            {"usable", use.usable()},
            {"reason", json_of(use.reason)},
            {"interface", json_of(nic.netdev)},
            {"subnet", json_of(use.subnet)},
            {"domains", domains},
            {"gbps", json_of(use.bandwidth)},
            {"measured_gbps", json_of(use.measured)},
            {"line_gbps", json_of(nic.line_rate)},
            {"pcie_gbps", json_of(tree[nic.node].link)},
            {"uplink_pci", json_of(uplink.address)},
            {"uplink_gbps", json_of(uplink.link)},
            {"status", name_of(use.verdict)},
            {"pcie_rate_only", details.pcie_rate_only},
            {"flow_gbps", json_of(details.flow_rate)},
            {"data_direct_pci", json_of(details.data_direct)},
            {"device_node", json_of(details.device_node)},
            {"root_bus", json_of(root_bus_name(details.root_bus))}};
}

Json survey_json(const std::optional<SurveyTitle>& title) {
    if (!title) return {};
    return {{"host", title->host ? Json(*title->host) : Json()},
            {"time", title->time.time_since_epoch().count()},
            {"provider", name_of(title->provider)}};
}

}  // namespace

void print_map_json(const Topology& topology) {
    const Machine& machine = topology.machine;
    const Plan& plan = topology.plan;
    Json map{{"provider", plan.fabric ? Json(name_of(plan.fabric->provider)) : Json()},
             {"network", plan.fabric ? Json(name_of(plan.fabric->network)) : Json()},
             {"wiring", plan.wiring ? Json(name_of(*plan.wiring)) : Json()},
             {"survey", survey_json(plan.survey)},
             {"vendors", Json::object()},
             {"accelerators", Json::array()},
             {"nics", Json::array()},
             {"numa_nodes", Json::array()},
             {"warnings", topology.warnings}};
    for (const Vendor vendor : all_vendors)
        map["vendors"][name_of(vendor)] = machine.count_accelerators(vendor);
    const std::vector<AcceleratorDetails> details = accelerator_details(topology);
    const auto bottlenecks = Flow::bottlenecks(machine, plan);
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id)
        map["accelerators"].push_back(accelerator_json(topology, id, details[id], bottlenecks[id]));
    for (NicId id = 0; id < machine.nics.size(); ++id)
        map["nics"].push_back(nic_json(topology, id));
    for (std::size_t index = 0; index < machine.numa_nodes.size(); ++index) {
        const auto& [id, node, cpus] = machine.numa_nodes[index];
        map["numa_nodes"].push_back(
            {{"id", id},
             {"rails", rails_json(topology, node, plan.numa_nodes[index])},
             {"closest", plan.numa_nodes[index].closest},
             {"gbps", json_of(total_rate(machine, plan, node, plan.numa_nodes[index].rails))},
             {"cpus", json_of(cpus)}});
    }
    print_json(map);
}

}  // namespace ft::tools
