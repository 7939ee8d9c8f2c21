#include "core/json.hpp"

#include "topo/plan/ways.hpp"

namespace ft {

Json json_of(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json json_of(const char* text) { return text == nullptr ? Json() : Json(text); }
Json json_of(std::optional<Bandwidth> bandwidth) {
    return bandwidth ? Json(bandwidth->in_gbps()) : Json();
}
Json json_of(std::optional<Path> path) { return path ? Json(name_of(*path)) : Json(); }
Json json_of(std::optional<PciAddress> address) { return address ? Json(address->text()) : Json(); }
Json json_of(std::optional<std::uint32_t> number) { return number ? Json(*number) : Json(); }

std::string json_document(const Json& body) {
    Json document{{"format", 1}};
    document.update(body);
    return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json rail_json(const Topology& topology, NodeId from, NicId id) {
    const Nic& nic = topology.machine.nics[id];
    const auto direct = direct_way(topology.machine, topology.plan, from, id);
    return {
        {"id", id},
        {"name", json_of(topology.plan.nics[id].name)},
        {"pci", json_of(nic.pci)},
        {"path", json_of(path_to(topology.machine, from, id))},
        {"gbps", json_of(rail_rate(topology.machine, topology.plan, from, id))},
        {"pcie_rate_only", is_pcie_rate_only(topology.machine, topology.plan, id)},
        {"data_direct",
         direct ? Json{{"path", json_of(direct->path)}, {"gbps", json_of(direct->rate)}} : Json()}};
}

Json rails_json(const Topology& topology, NodeId from, const std::vector<NicId>& ids) {
    Json rails = Json::array();
    for (const NicId id : ids) rails.push_back(rail_json(topology, from, id));
    return rails;
}

Json rails_json(const Topology& topology, NodeId from, const MemoryRails& memory) {
    Json rails = rails_json(topology, from, memory.rails);
    for (std::size_t at = 0; at < rails.size(); ++at) rails[at]["weight"] = memory.weights[at];
    return rails;
}

}  // namespace ft
