#include "hmem/visibility.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "hmem/runtimes.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"

namespace ft {
namespace {

struct Candidates {
    std::vector<Slice> slices;
    std::vector<std::string> uuids;

    void add(Slice slice, const std::string& uuid) {
        slices.push_back(slice);
        uuids.push_back(uuid);
    }

    [[nodiscard]] Candidates only(const Picks& picks) const {
        Candidates kept;
        for (const std::size_t place : picks) kept.add(slices[place], uuids[place]);
        return kept;
    }
};

/// In the driver's order, or in PCI order where the driver was not read.
Candidates candidates_of(const Machine& machine, Vendor vendor) {
    Candidates all;
    for (const DriverDevice& device : accessible_devices(machine, vendor))
        all.add({machine.find_accelerator(device.pci).value(), device.partition}, device.uuid);
    if (is_driver_known(machine, vendor)) return all;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        if (machine.accelerators[id].vendor == vendor) all.add({id, 0}, "");
    }
    return all;
}

bool is_partitioned(const Machine& machine, const Slice& slice) {
    return machine.accelerators[slice.accelerator].partitions > 1;
}

/// Without `hip`, the GPUs of HSA.
std::vector<Slice> visible_to_rocm(const Machine& machine, std::optional<HipListRules> hip) {
    const auto filtered = [&](Candidates left) {
        left = left.only(rocr_picks(left.uuids));
        return (hip ? left.only(hip_picks(left.uuids, *hip)) : left).slices;
    };
    const Candidates all = candidates_of(machine, Vendor::amd);
    std::vector<Slice> visible = filtered(all);
    if (all.slices.empty() || is_driver_known(machine, Vendor::amd)) return visible;
    if (all.slices.size() == 1 && !is_partitioned(machine, all.slices[0]) && !visible.empty())
        return visible;

    // Only KFD tells the partitions, so a number beyond the GPUs may still be a device.
    constexpr std::size_t most_partitions = 8;
    Candidates possible;
    for (const Slice& gpu : all.slices) {
        const std::size_t partitions = std::max<std::size_t>(
            most_partitions, machine.accelerators[gpu.accelerator].partitions);
        for (std::size_t count = 0; count < partitions; ++count) possible.add(gpu, "");
    }
    if (filtered(possible).empty()) return {};
    throw Error(ENODATA,
                "ROCm numbers GPUs in KFD's order, which is not PCI order and is unknown "
                "here; give a saved KFD topology as the overlay, or a PCI address");
}

/// By default CUDA puts the fastest first, which leaves GPUs of one model in PCI order.
bool is_in_cuda_order(const Machine& machine, const std::vector<Slice>& slices) {
    const auto model = [&](const Slice& slice) {
        return machine.tree[machine.accelerators[slice.accelerator].node].identity.device;
    };
    return environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
           std::ranges::all_of(
               slices, [&](const Slice& slice) { return model(slice) == model(slices[0]); });
}

void add_mig_instances(const Machine& machine, const ListMig& list_mig, Candidates& all) {
    try {
        for (const MigInstance& instance : list_mig())
            all.add({machine.find_accelerator(instance.pci).value(), instance.index},
                    instance.uuid);
    } catch (const Error& error) {
        throw Error(ENODATA, "only NVML knows the MIG instances, and {}", error.what());
    }
}

}  // namespace

std::vector<Slice> visible_to_hsa(const Runtimes& runtimes) {
    return visible_to_rocm(runtimes.machine(), std::nullopt);
}

std::vector<Slice> visible_to_hip(const Runtimes& runtimes, HipListRules rules) {
    return visible_to_rocm(runtimes.machine(), rules);
}

std::vector<Slice> visible_to_cuda(const Runtimes& runtimes) {
    const Machine& machine = runtimes.machine();
    constexpr const char* variable = "CUDA_VISIBLE_DEVICES";
    Candidates all = candidates_of(machine, Vendor::nvidia);
    const std::size_t gpus = all.slices.size();
    if (gpus == 0) return {};
    const bool ordered = is_in_cuda_order(machine, all.slices);
    // Before driver 570, one instance hides every whole GPU. With one GPU it changes no answer.
    const bool has_mig = std::ranges::any_of(all.slices, [&](const Slice& slice) {
        return is_partitioned(machine, slice) ||
               (gpus > 1 && machine.accelerators[slice.accelerator].has_mig_instance);
    });
    const auto given = environment(variable);
    const bool names_mig = given && given->find("MIG-") != std::string::npos;
    if (names_mig || (has_mig && !given)) add_mig_instances(machine, runtimes.list_mig(), all);
    if (has_mig && !given && gpus == 1 && all.slices.size() == 2) return {all.slices[1]};

    const std::string list = given ? *given : fmt::format("{}", fmt::join(pick_all(gpus), ","));
    const auto pick = [&] { return pick_as_cuda(list, all.uuids, gpus, ordered); };
    const Picks picks = given ? about(variable, pick) : pick();
    const auto is_whole_gpu = [&](std::size_t place) { return place < gpus; };
    if ((has_mig && std::ranges::any_of(picks, is_whole_gpu)) || (names_mig && picks.size() > 1)) {
        throw Error(ENODATA,
                    "with MIG, what CUDA shows depends on the driver's version; set {} to "
                    "one MIG UUID",
                    variable);
    }
    return all.only(picks).slices;
}

const char* visibility_variable(Vendor vendor) {
    for (const char* const variable : row_of(vendor).visibility_variables) {
        if (variable != nullptr && environment(variable)) return variable;
    }
    return nullptr;
}

bool is_driver_known(const Machine& machine, Vendor vendor) {
    return std::ranges::any_of(machine.driver_devices, [&](const DriverDevice& device) {
        return machine.accelerators[machine.find_accelerator(device.pci).value()].vendor == vendor;
    });
}

std::vector<DriverDevice> accessible_devices(const Machine& machine, Vendor vendor) {
    std::vector<DriverDevice> devices = machine.driver_devices;
    std::erase_if(devices, [&](const DriverDevice& device) {
        return !device.accessible ||
               machine.accelerators[machine.find_accelerator(device.pci).value()].vendor != vendor;
    });
    return devices;
}

std::vector<Slice> visible_devices(const Machine& machine, RuntimeKind kind,
                                   const ListMig& list_mig) {
    if (machine.count_accelerators(vendor_of(kind)) == 0) return {};
    if (auto* const predict = entry_of(kind).predict_visible)
        return predict(Runtimes(machine, list_mig));
    throw Error(ENODATA, "only the {} runtime itself knows its ordinals", name_of(kind));
}

}  // namespace ft
