// The map, the API and offers name the same rails, and each export derives from them.
#include <map>
#include <set>

#include <gmock/gmock.h>
#include <fabtopo/fabtopo.hpp>
#include <nlohmann/json.hpp>

#include "test/plan/any_machine.hpp"
#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using WeightsById = std::map<std::size_t, double>;

WeightsById weights_in(const nlohmann::json& rails) {
    WeightsById weights;
    for (const auto& rail : rails) weights[rail["id"]] = rail["weight"];
    return weights;
}

WeightsById weights_of(const fabtopo_rails& rails, const double* parts) {
    WeightsById weights;
    for (std::size_t at = 0; at < rails.count; ++at) weights[rails.nics[at]->id] = parts[at];
    return weights;
}

nlohmann::json exported(const fabtopo_cxx::Topology& topology, const char* name) {
    fabtopo_cxx::TextOptions options;
    options.flags = FABTOPO_TEXT_JSON;
    return nlohmann::json::parse(fabtopo_cxx::text_report(topology, name, options).text);
}

/// Either the mapping gives each GPU one of its rails, or UCX gets all that SGLang does.
void check_vllm(const fabtopo_cxx::Topology& topology, const nlohmann::json& variables,
                const nlohmann::json& sglang) {
    if (!variables.contains("VLLM_GPU_NIC_PCIE_MAPPING")) {
        const std::string ucx = "," + variables.at("UCX_NET_DEVICES").get<std::string>();
        for (const auto& list : sglang) {
            for (const std::string& name : split(list.get<std::string>(), ','))
                RC_ASSERT(ucx.find("," + name + ":") != std::string::npos);
        }
        return;
    }
    for (const std::string& pair :
         split(variables["VLLM_GPU_NIC_PCIE_MAPPING"].get<std::string>(), ',')) {
        const Names addresses = split(pair, '=');
        std::set<std::string> own;
        for (const auto& nic : topology.rails(addresses[0].c_str())) own.insert(nic.pci);
        RC_ASSERT(own.contains(addresses[1]));
    }
}

TEST(OneAnswer, TheMapTheApiOffersAndExportsAgree) {
    Scratch scratch;
    const auto agree = [&] {
        const Machine machine = any_machine();
        const std::string pin = any_pin(machine);
        const std::string path = scratch.write("machine.json", write_snapshot(machine));
        fabtopo_cxx::Options options;
        options.input = path.c_str();
        options.pin = pin.c_str();
        const fabtopo_cxx::Topology topology(options);
        const auto map =
            nlohmann::json::parse(run_fabtopo({"map", "--json", "-i", path, "--pin", pin}).out);
        RC_PRE(!map["network"].is_null() && !machine.accelerators.empty());

        for (const auto& nic : topology.nics()) {
            RC_ASSERT(map["nics"][nic.id]["role"] == name_of(static_cast<Role>(nic.role)));
            RC_ASSERT(map["nics"][nic.id]["evidence"] ==
                      name_of(static_cast<Evidence>(nic.evidence)));
        }
        for (const auto& node : map["numa_nodes"]) {
            const auto rails = topology.host_rails(node["id"]);
            const auto parts =
                fabtopo_cxx::weights(topology, fabtopo_cxx::Location::host(node["id"]), rails);
            RC_ASSERT(weights_of(*rails.get(), parts.data()) == weights_in(node["rails"]));
        }
        std::vector<std::set<std::string>> visible;  // the rails' names, by ordinal
        for (const auto& gpu : topology.accelerators()) {
            const auto& shown = map["accelerators"][gpu.index];
            const WeightsById planned = weights_in(shown["rails"]);
            const auto rails = topology.rails(gpu);
            RC_ASSERT(weights_in(shown["split"]) == planned);
            RC_ASSERT(weights_of(*rails.get(), fabtopo_cxx::weights(topology, gpu, rails).data()) ==
                      planned);
            RC_ASSERT(weights_of(*topology.split(gpu).nics, topology.split(gpu).weights) ==
                      planned);
            const auto offer = nlohmann::json::parse(fabtopo_cxx::offer(topology, gpu, rails));
            RC_ASSERT(std::ranges::equal(
                offer["rails"], planned,
                [](const auto& rail, const auto& entry) { return rail["id"] == entry.first; }));
            if (!shown["accessible"]) continue;
            auto& names = visible.emplace_back();
            for (const auto& rail : shown["rails"]) names.insert(rail["name"]);
        }
        RC_PRE(!visible.empty());
        const auto mooncake = exported(topology, "mooncake")["matrix"];
        const auto sglang = exported(topology, "sglang")["devices"];
        for (std::size_t ordinal = 0; ordinal < visible.size(); ++ordinal) {
            const Names given = mooncake.at(fmt::format("cuda:{}", ordinal))[0];
            RC_ASSERT(!given.empty());
            for (const std::string& name : given) RC_ASSERT(visible[ordinal].contains(name));
            RC_ASSERT(sglang.at(std::to_string(ordinal)) == join(given, ","));
        }
        check_vllm(topology, exported(topology, "vllm")["variables"], sglang);
    };
    for_all(agree, 60);
}

}  // namespace
}  // namespace ft::test
