#include "core/launch/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <utility>

#include "core/launch/launcher.hpp"
#include "core/runtimes.hpp"
#include "hmem/visibility.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/model/integrated.hpp"
#include "topo/model/names.hpp"
#include "topo/system/nvidia_nodes.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {
namespace {

std::vector<Slice> in_pci_order(const Machine& machine, Vendor vendor) {
    std::vector<Slice> slices;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        const Accelerator& accelerator = machine.accelerators[id];
        for (std::uint32_t part = 0; accelerator.vendor == vendor && part < accelerator.partitions;
             ++part)
            slices.push_back({id, part});
    }
    return slices;
}

Choice named_device(const Machine& machine, const std::string& name) {
    if (const auto form = form_of(name))
        return {require_device(machine, name),
                fmt::format("it is named by its {}", title_of(*form))};
    const auto number = parse_integer<std::size_t>(name);
    if (!number)
        throw Error(EINVAL, "'{}' is neither a PCI address nor a device's number nor a UUID", name);
    const std::vector<Slice> visible = visible_slices(machine);
    if (*number >= visible.size()) {
        throw Error(ENODEV, "there is no device {}: this process sees {}", *number,
                    counted(visible.size(), "device"));
    }
    return {visible[*number], fmt::format("it is visible device {}", *number)};
}

std::vector<Choice> choices_of(std::span<const Slice> slices, const std::string& why) {
    std::vector<Choice> choices;
    for (const Slice slice : slices) choices.push_back({slice, why});
    return choices;
}

std::vector<Choice> named_devices(const Machine& machine, const std::string& list) {
    if (lower(trim(list)) == "all")
        return choices_of(visible_slices(machine), "all visible devices are named");
    std::vector<Choice> choices;
    for (const std::string& name : split(list, ',')) {
        Choice choice = named_device(machine, name);
        if (std::ranges::find(choices, choice.slice, &Choice::slice) == choices.end())
            choices.push_back(std::move(choice));
    }
    if (choices.empty()) throw Error(EINVAL, "'{}' names no device", list);
    return choices;
}

bool is_one_accelerator(const std::vector<Choice>& choices) {
    return std::ranges::all_of(choices, [&](const Choice& choice) {
        return choice.slice.accelerator == choices.front().slice.accelerator;
    });
}

bool has_known_order(const Machine& machine, Slice slice) {
    return row_of(machine.accelerators[slice.accelerator].vendor).has_known_order;
}

/// The ranks take the visible devices in order, and wrap around.
Choice device_at_rank(std::span<const Slice> visible, const LocalRank& local, std::string why) {
    const Slice own = visible[local.rank % visible.size()];
    const auto sharers_below = [&](std::size_t rank) {
        const auto among_first = [&](std::size_t count) {
            return static_cast<std::size_t>(
                std::ranges::count(visible.first(count), own.accelerator, &Slice::accelerator));
        };
        return rank / visible.size() * among_first(visible.size()) +
               among_first(rank % visible.size());
    };
    const std::size_t whole_rounds = (local.rank / visible.size() + 1) * visible.size();
    return {
        own, std::move(why),
        Turn{sharers_below(local.rank), sharers_below(local.ranks ? *local.ranks : whole_rounds)}};
}

std::vector<Choice> devices_of_rank(const Machine& machine, std::span<const Slice> visible,
                                    const LocalRank& local) {
    if (local.ranks == 1U) return choices_of(visible, "this is the only task on the node");
    // With --gpus-per-task or --gpu-bind, each task sees its own GPUs, and its id is no index.
    const bool sees_own_part =
        local.ranks && local.gpus_on_host && visible.size() * *local.ranks <= *local.gpus_on_host;
    if (sees_own_part || local.gpus_per_rank == visible.size())
        return choices_of(visible, "Slurm gave it to this task");
    if (std::ranges::none_of(visible, [&](Slice one) { return has_known_order(machine, one); }))
        return {};
    const std::string why = fmt::format("{} is {}", local.variable, local.rank);
    // With --gpu-bind=none, a task that asked for several sees those of all the tasks.
    const std::size_t each = local.gpus_per_rank.value_or(0);
    if (local.ranks && each * *local.ranks == visible.size())
        return choices_of(visible.subspan(local.rank * each, each), why);
    return {device_at_rank(visible, local, why)};
}

/// Whether all of a vendor's devices are integrated GPUs beside another vendor's discrete ones.
bool has_only_integrated(const Machine& machine, Vendor vendor) {
    const std::vector<bool> integrated = integrated_beside_discrete(machine);
    for (AcceleratorId id = 0; id < integrated.size(); ++id) {
        if (machine.accelerators[id].vendor == vendor && !integrated[id]) return false;
    }
    return !integrated.empty();
}

/// The visible devices, without the integrated GPUs if any other is visible.
std::vector<Slice> visible_for_computing(const Machine& machine) {
    const std::vector<bool> integrated = integrated_beside_discrete(machine);
    const auto is_integrated = [&](Slice slice) {
        return !integrated.empty() && integrated[slice.accelerator];
    };
    std::vector<Slice> visible = visible_slices(machine);
    if (!std::ranges::all_of(visible, is_integrated)) std::erase_if(visible, is_integrated);
    return visible;
}

/// Throws an Error if this is the live machine, only some of its NVIDIA GPUs may be opened, and
/// nothing says which.
void refuse_unsettled_nvidia_nodes(const Machine& machine) {
    const bool is_live = !machine.interconnect;
    if (!is_live || is_driver_known(machine, Vendor::nvidia)) return;
    const std::string doubt = read_nvidia_nodes(machine, Sysfs::from_environment().root()).doubt;
    if (!doubt.empty() && environment("CUDA_VISIBLE_DEVICES") != "")
        throw Error(ENODATA, "{}; name the GPU by its PCI address", doubt);
}

}  // namespace

/// Where nothing filters and no driver gives an order, as in a recording, there is only PCI order.
std::vector<Slice> visible_of(const Machine& machine, Vendor vendor) {
    if (vendor == Vendor::nvidia) refuse_unsettled_nvidia_nodes(machine);
    const char* const variable = visibility_variable(vendor);
    if (variable == nullptr && !is_driver_known(machine, vendor))
        return in_pci_order(machine, vendor);
    if (row_of(vendor).has_known_order) return visible_to(machine, *runtime_of(vendor));
    throw Error(ENODATA, "{} is set, and only {}'s runtime can resolve it; give a PCI address",
                variable, title_of(vendor));
}

std::vector<Slice> visible_to(const Machine& machine, RuntimeKind kind) {
    if (kind == RuntimeKind::cuda) refuse_unsettled_nvidia_nodes(machine);
    return visible_devices(machine, kind, runtimes_of(machine).list_mig());
}

std::vector<Slice> visible_slices(const Machine& machine) {
    std::vector<Slice> slices;
    std::size_t vendors = 0;
    for (const bool only_integrated : {false, true}) {
        if (!slices.empty()) break;
        for (const Vendor vendor : all_vendors) {
            if (machine.count_accelerators(vendor) == 0 ||
                has_only_integrated(machine, vendor) != only_integrated)
                continue;
            const std::vector<Slice> own = visible_of(machine, vendor);
            slices.insert(slices.end(), own.begin(), own.end());
            vendors += own.empty() ? 0U : 1U;
        }
    }
    if (vendors > 1) std::ranges::sort(slices);
    return slices;
}

std::optional<std::vector<Choice>> named_accelerators(const Machine& machine,
                                                      const std::optional<std::string>& given) {
    const std::string list = resolve(Setting::accelerator, given);
    if (trim(list).empty()) return std::nullopt;
    if (given) return named_devices(machine, list);
    const char* const variable = name_of(Setting::accelerator);
    std::vector<Choice> choices = about(variable, [&] { return named_devices(machine, list); });
    for (Choice& choice : choices) choice.why = fmt::format("{} is {}", variable, list);
    return choices;
}

std::vector<Choice> process_devices(const Machine& machine,
                                    const std::optional<std::string>& given) {
    if (auto named = named_accelerators(machine, given)) return std::move(*named);
    const std::vector<Slice> visible = visible_for_computing(machine);
    if (visible.empty()) return {};
    if (visible.size() == 1) return {{visible[0], "it is the only visible device"}};
    if (const auto local = local_rank()) {
        if (auto devices = devices_of_rank(machine, visible, *local); !devices.empty())
            return devices;
    }
    if (!is_one_accelerator(choices_of(visible, ""))) return {};
    return {{visible[0], "all visible devices are its partitions"}};
}

std::optional<Choice> process_accelerator(const Machine& machine,
                                          const std::optional<std::string>& given) {
    const std::vector<Choice> devices = process_devices(machine, given);
    if (devices.empty()) return std::nullopt;
    const bool is_named = !trim(resolve(Setting::accelerator, given)).empty();
    if (is_one_accelerator(devices) || (!is_named && has_known_order(machine, devices[0].slice)))
        return devices[0];
    return std::nullopt;
}

std::optional<std::size_t> bound_numa_node(const Machine& machine,
                                           const std::optional<IndexSet>& allowed) {
    for (std::size_t index = 0; allowed && index < machine.numa_nodes.size(); ++index) {
        const auto own = IndexSet::parse(machine.numa_nodes[index].cpus);
        if (own && own->includes(*allowed)) return index;
    }
    return std::nullopt;
}

std::string own_host_name() {
    std::array<char, HOST_NAME_MAX + 2> name{};
    return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

Platform platform_of(Vendor vendor) {
    const auto kind = runtime_of(vendor);
    if (!kind) return {row_of(vendor).libfabric_option, ""};
    const Machine none;
    const Runtimes runtimes = runtimes_of(none);
    try {
        Runtime* const runtime =
            row_of(vendor).tells_version_unstarted ? &runtimes.load(*kind) : runtimes.loaded(*kind);
        return {name_of(*kind), runtime != nullptr ? runtime->version() : ""};
    } catch (const Error&) {
        return {name_of(*kind), ""};
    }
}

}  // namespace ft
