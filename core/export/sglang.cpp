// The value of SGLang's --disaggregation-ib-device: each GPU's RDMA devices, by its ordinal.
#include <utility>

#include "core/export/formats.hpp"
#include "core/export/serving.hpp"
#include "core/export/views.hpp"
#include "core/launch/process.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// One server runs on one vendor's devices, so these are the first vendor's that has visible ones.
std::vector<Slice> sglang_devices(const Machine& machine, std::vector<std::string>& warnings) {
    for (const Vendor vendor : all_vendors) {
        const std::size_t count = machine.count_accelerators(vendor);
        std::vector<Slice> visible = count > 0 ? visible_of(machine, vendor) : std::vector<Slice>();
        if (visible.empty()) continue;
        if (count < machine.accelerators.size()) {
            warnings.push_back(fmt::format(
                "the machine has accelerators of several vendors, and the table is for {}'s",
                title_of(vendor)));
        }
        if (vendor == Vendor::amd) {
            warn_of_amd_order(machine, "GPUs' numbers", warnings);
            warnings.emplace_back(
                "the table is for SGLang's Mooncake backend; MORI would take it for a NIC's name");
        }
        return visible;
    }
    throw Error(ENODEV, "no accelerator is visible, and SGLang refuses an empty table");
}

std::string sglang_list(const Topology& topology, AcceleratorId accelerator) {
    const std::vector<NicId> rails = even_rails(topology.plan.accelerators[accelerator]);
    for (const NicId id : rails) {
        if (const char* const flaw = flaw_of_name(topology.plan.nics[id].name))
            throw Error(ENODATA, "SGLang needs device names, and {} {}", topology.label(id), flaw);
    }
    // It names devices, not ports, and some versions refuse a name that repeats.
    return join(device_names(topology, rails), ",");
}

}  // namespace

Export export_sglang(const Topology& as_libfabric_shows, const ExportRequest& /*request*/) {
    const Topology topology = with_hidden_nics(as_libfabric_shows).value_or(as_libfabric_shows);
    require_verbs_rails(topology, "SGLang");
    std::vector<std::string> warnings;
    Json table = Json::object();
    std::size_t ordinal = 0;
    for (const Slice slice : sglang_devices(topology.machine, warnings))
        table[std::to_string(ordinal++)] = sglang_list(topology, slice.accelerator);
    warn_of_reach(topology, warnings);
    if (environment("MC_CUSTOM_TOPO_JSON"))
        warnings.emplace_back("MC_CUSTOM_TOPO_JSON is set, and Mooncake prefers it to this table");
    // SGLang refuses a `format` key.
    return {table.dump(2, ' ', true, Json::error_handler_t::replace) + "\n",
            std::move(warnings),
            {{"devices", table}}};
}

}  // namespace ft
