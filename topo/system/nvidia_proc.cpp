#include "topo/system/nvidia_proc.hpp"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/system/nvidia_nodes.hpp"

namespace ft {
namespace {

/// The value on the line "GPU UUID: \t GPU-...".
std::string value_after(const std::string& information, std::string_view label) {
    for (const std::string& line : split(information, '\n')) {
        if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
    }
    return {};
}

/// Each GPU instance is a folder giN, and holds a folder ciN for each compute instance.
std::uint32_t count_mig_instances(const std::filesystem::path& folder) {
    std::uint32_t count = 0;
    for (const std::string& instance : list_folder(folder)) {
        for (const std::string& name : list_folder(folder / instance))
            count += name.starts_with("ci") ? 1U : 0U;
    }
    return count;
}

std::string gpu_information(PciAddress gpu, const std::filesystem::path& root) {
    return read_attribute(root / "proc/driver/nvidia/gpus" / gpu.text() / "information");
}

}  // namespace

std::string nvidia_vbios(PciAddress gpu, const std::filesystem::path& root) {
    return value_after(gpu_information(gpu, root), "Video BIOS:");
}

void describe_nvidia_gpus(Machine& machine, const std::filesystem::path& root) {
    const std::filesystem::path driver = root / "proc/driver/nvidia";
    if (machine.count_accelerators(Vendor::nvidia) == 0) return;
    if (list_folder(driver / "gpus").empty()) {
        const std::vector<DriverDevice> devices = read_nvidia_nodes(machine, root / "sys").devices;
        machine.driver_devices.insert(machine.driver_devices.end(), devices.begin(), devices.end());
        return;
    }
    // On a host the device nodes appear with the first CUDA program; a container has its own.
    const bool has_nodes = access((root / "dev/nvidiactl").c_str(), F_OK) == 0;
    for (Accelerator& gpu : machine.accelerators) {
        if (gpu.vendor != Vendor::nvidia) continue;
        const std::string information = gpu_information(gpu.pci, root);
        const std::string minor = value_after(information, "Device Minor:");
        const std::string uuid = value_after(information, "GPU UUID:");
        DriverDevice device{gpu.pci, 0, gpu.pci};
        // Until a GPU is first used, the driver prints question marks.
        if (uuid.find('?') == std::string::npos) device.uuid = uuid;
        // An excluded GPU has a number, but nobody can open it.
        if (parse_integer<unsigned>(minor) && value_after(information, "GPU Excluded:") != "Yes")
            device.device_node = "/dev/nvidia" + minor;
        device.accessible =
            !device.device_node.empty() &&
            (!has_nodes || access((root / ("dev/nvidia" + minor)).c_str(), R_OK | W_OK) == 0);
        if (device.accessible) {
            const std::uint32_t instances =
                count_mig_instances(driver / "capabilities" / ("gpu" + minor) / "mig");
            gpu.partitions = std::max(instances, 1U);
            gpu.has_mig_instance = instances > 0;
        }
        machine.driver_devices.push_back(device);
    }
}

}  // namespace ft
