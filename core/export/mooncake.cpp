// Mooncake's NIC priority matrix: for each place of memory, its rails and then the other rails.
#include <algorithm>
#include <set>

#include "core/export/formats.hpp"
#include "core/export/serving.hpp"
#include "core/export/views.hpp"
#include "core/launch/process.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

/// Mooncake retries on the second list in its order, so the nearest come first.
Json priorities(const Topology& topology, NodeId from, const std::vector<NicId>& share) {
    const Machine& machine = topology.machine;
    std::vector<NicId> everyone = topology.plan.usable_nics();
    std::ranges::stable_sort(
        everyone, {}, [&](NicId id) { return path_to(machine, from, id).value_or(Path::sys); });
    std::set<std::string> seen;  // it names devices, not ports
    const auto new_names = [&](const std::vector<NicId>& ids) {
        Json names = Json::array();
        for (const NicId id : ids) {
            const std::string& name = topology.plan.nics[id].name;
            if (seen.insert(name).second) names.push_back(name);
        }
        return names;
    };
    return Json::array({new_names(share), new_names(everyone)});
}

Json mooncake_matrix(const Topology& topology) {
    const Machine& machine = topology.machine;
    const Plan& plan = topology.plan;
    require_rdma_rails(topology, "Mooncake");
    for (const NicId id : plan.usable_nics()) {
        if (plan.nics[id].name.empty()) {
            throw Error(ENODATA, "Mooncake needs device names, and this recording has none for {}",
                        topology.label(id));
        }
    }

    Json matrix = Json::object();
    for (std::size_t index = 0; index < machine.numa_nodes.size(); ++index) {
        const NumaNode& numa = machine.numa_nodes[index];
        matrix[fmt::format("cpu:{}", numa.id)] =
            priorities(topology, numa.node, plan.numa_nodes[index].rails);
    }
    // A place is a runtime's ordinal, so each vendor is counted as if it were alone. The TENT
    // engine calls AMD's places "rocm", and fails on a place that is not listed.
    for (const auto& [vendor, prefix] :
         {std::pair(Vendor::nvidia, "cuda"), {Vendor::amd, "hip"}, {Vendor::amd, "rocm"}}) {
        if (machine.count_accelerators(vendor) == 0) continue;
        std::size_t ordinal = 0;
        for (const Slice slice : visible_of(machine, vendor)) {
            matrix[fmt::format("{}:{}", prefix, ordinal++)] =
                priorities(topology, machine.accelerators[slice.accelerator].node,
                           even_rails(plan.accelerators[slice.accelerator]));
        }
    }
    return matrix;
}

}  // namespace

Export export_mooncake(const Topology& as_libfabric_shows, const ExportRequest& /*request*/) {
    const Topology topology = with_hidden_nics(as_libfabric_shows).value_or(as_libfabric_shows);
    const Json matrix = mooncake_matrix(topology);
    // Mooncake refuses a `format` key. One line for each place keeps the matrix readable.
    std::vector<std::string> lines;
    for (const auto& row : matrix.items()) {
        lines.push_back(
            fmt::format("\n  \"{}\": {}", row.key(),
                        row.value().dump(-1, ' ', true, Json::error_handler_t::replace)));
    }
    Export result{fmt::format("{{{}\n}}\n", join(lines, ",")), {}, {{"matrix", matrix}}};
    warn_of_amd_order(topology.machine, "hip: ordinals", result.warnings);
    warn_of_reach(topology, result.warnings);
    if (const Network network = topology.plan.fabric.value().network;
        network == Network::efa || network == Network::slingshot) {
        result.warnings.push_back(fmt::format(
            "on {}, Mooncake's Python engine, which vLLM and SGLang use, ignores this file; give "
            "it the list of devices instead",
            title_of(network)));
    }
    return result;
}

}  // namespace ft
