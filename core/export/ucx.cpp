#include "core/export/ucx.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/export/views.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

constexpr const char* ucx_devices = "UCX_NET_DEVICES";
constexpr std::size_t most_ucx_devices = 64;  // it aborts on a longer list

/// UCX fails over only within its list, so a list of one gets the next nearest NICs.
void add_spare_nics(const Topology& topology, AcceleratorId gpu, std::vector<NicId>& rails) {
    if (rails.size() != 1 || topology.plan.is_pinned(gpu)) return;
    std::map<Path, std::vector<NicId>> by_path;
    const NodeId from = topology.machine.accelerators[gpu].node;
    for (const NicId id : topology.plan.usable_nics()) {
        if (id != rails[0])
            by_path[path_to(topology.machine, from, id).value_or(Path::sys)].push_back(id);
    }
    if (!by_path.empty()) std::ranges::copy(by_path.begin()->second, std::back_inserter(rails));
}

/// Two tasks connect only if their lists have NICs that meet. So a list also gets the rails on
/// networks that its own do not reach.
void add_rails_out_of_reach(const Plan& plan, std::vector<NicId>& rails) {
    std::vector<NicId> apart = plan.usable_nics();
    std::erase_if(apart, [&](NicId id) {
        return !std::ranges::all_of(rails, [&](NicId own) { return are_isolated(plan, own, id); });
    });
    rails.insert(rails.end(), apart.begin(), apart.end());
}

/// The numbers that CUDA may give the task's GPU at `place`: its number now, and that place, as in
/// a program that makes only the task's GPUs visible.
std::set<std::size_t> possible_ordinals(const Machine& machine, Slice gpu, std::size_t place) {
    try {
        const std::vector<Slice> visible = visible_of(machine, Vendor::nvidia);
        const auto found = std::ranges::find(visible, gpu);
        if (found == visible.end()) return {place};
        return {place, static_cast<std::size_t>(found - visible.begin())};
    } catch (const Error&) {
        return {place};
    }
}

/// The GPU-initiated transport has devices of its own, such as "cuda0-mlx5_0:1". UCX makes them for
/// those of a GPU's closest NICs that it chooses, which need not be the rails.
std::vector<std::string> gpu_initiated_devices(const Topology& topology,
                                               const std::vector<Choice>& choices,
                                               bool only_rails) {
    std::set<std::string> devices;
    std::size_t place = 0;
    for (const Choice& choice : choices) {
        const AcceleratorId gpu = choice.slice.accelerator;
        std::vector<NicId> nics =
            only_rails ? topology.plan.accelerators[gpu].rails : topology.plan.closest(gpu);
        std::ranges::copy(slow_direct_nics(topology, gpu), std::back_inserter(nics));
        std::erase_if(nics, [&](NicId id) {
            return !has_gpu_initiated_transport(topology.machine, gpu, id);
        });
        if (nics.empty()) continue;
        for (const std::size_t ordinal :
             possible_ordinals(topology.machine, choice.slice, place++)) {
            for (const std::string& port : port_names(topology, nics))
                devices.insert(fmt::format("cuda{}-{}", ordinal, port));
        }
    }
    return {devices.begin(), devices.end()};
}

/// One buffer is striped over the rails of its own accelerator, not over all the task's.
std::size_t most_rails_of_one(const Plan& plan, const std::vector<Choice>& choices) {
    std::size_t most = 0;
    for (const Choice& choice : choices)
        most = std::max(most, even_rails(plan.accelerators[choice.slice.accelerator]).size());
    return most;
}

/// UCX_TLS lists the transports, or after "^" those that are left out. RDMA's are families, such as
/// rc with rc_x and rc_verbs, and "ib" stands for them all.
bool allows_transport(std::string_view list, bool is_on_ip) {
    const bool is_negated = list.starts_with('^');
    const std::vector<std::string> items = split(list.substr(is_negated ? 1 : 0), ',');
    const auto has = [&](const char* item) { return std::ranges::count(items, item) > 0; };
    if (is_negated)
        return is_on_ip ? !has("tcp") : !has("ib") && !(has("rc") && has("ud") && has("dc"));
    return items.empty() || has("all") || std::ranges::any_of(items, [&](std::string_view item) {
               if (item.starts_with('\\')) item.remove_prefix(1);
               const std::string_view family = item.substr(0, item.find_first_of("_:"));
               if (is_on_ip) return family == "tcp";
               return family == "ib" || family == "rc" || family == "ud" || family == "dc" ||
                      family == "srd";
           });
}

}  // namespace

std::string ucx_transports_off_the_rails(const Topology& topology) {
    const auto preset = Presets(topology.machine).find("UCX_TLS");
    if (!preset || preset->is_conditional ||
        allows_transport(preset->value, topology.plan.fabric.value().network == Network::ip))
        return {};
    return preset->text("UCX_TLS");
}

bool has_gpu_initiated_transport(const Machine& machine, AcceleratorId gpu, NicId nic) {
    constexpr std::uint16_t mellanox = 0x15b3;
    const Nic& port = machine.nics[nic];
    return machine.accelerators[gpu].vendor == Vendor::nvidia && port.network != Network::ip &&
           (port.name.starts_with("mlx5") || machine.tree[port.node].identity.vendor == mellanox);
}

void add_ucx_variables(const Topology& topology, std::vector<NicId> rails,
                       const std::vector<Choice>& choices, Narrowing narrowing,
                       Variables& variables) {
    if (const std::string preset = ucx_transports_off_the_rails(topology); !preset.empty()) {
        variables.warnings.push_back(fmt::format(
            "{} stays, and keeps UCX off the rails, so {} is not set", preset, ucx_devices));
        return;
    }
    const std::size_t striped =
        choices.empty() ? rails.size() : most_rails_of_one(topology.plan, choices);
    if (topology.filters.scope == Scope::closest && !choices.empty())
        add_spare_nics(topology, choices[0].slice.accelerator, rails);
    if (narrowing == Narrowing::safe && !choices.empty() &&
        !topology.plan.is_pinned(choices[0].slice.accelerator))
        add_rails_out_of_reach(topology.plan, rails);
    const bool is_on_ip = topology.plan.fabric.value().network == Network::ip;
    std::vector<std::string> devices =
        is_on_ip ? device_names(topology, rails) : port_names(topology, rails);
    if (devices.size() > most_ucx_devices) {
        variables.warnings.push_back(
            fmt::format("{} is not set: it takes {} NICs, and there are {}", ucx_devices,
                        most_ucx_devices, devices.size()));
        return;
    }
    std::vector<std::string> initiated;
    for (const bool only_rails : {false, true}) {
        if (is_on_ip) break;
        initiated = gpu_initiated_devices(topology, choices, only_rails);
        if (devices.size() + initiated.size() <= most_ucx_devices) break;
    }
    if (devices.size() + initiated.size() > most_ucx_devices) {
        variables.warnings.push_back(fmt::format(
            "{} is not set: it takes {} devices, too few for these GPUs' GPU-initiated transport",
            ucx_devices, most_ucx_devices));
        return;
    }
    devices.insert(devices.end(), initiated.begin(), initiated.end());
    variables.list.push_back(
        {.name = ucx_devices, .value = join(devices, ","), .nics = rails, .is_per_task = true});
    const auto set_with_list = [&](const char* name, std::string value) {
        variables.list.push_back({name, std::move(value), ucx_devices});
    };
    // Most builds of UCX lack those devices, and would warn of them in every process.
    if (!initiated.empty()) set_with_list("UCX_WARN_INVALID_CONFIG", "n");
    for (const auto& [name, by_default] :
         {std::pair("UCX_MAX_RNDV_RAILS", 2U), std::pair("UCX_MAX_RMA_RAILS", 1U)}) {
        if (striped > by_default) set_with_list(name, std::to_string(striped));
    }
}

}  // namespace ft
