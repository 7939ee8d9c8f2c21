#include "topo/discover/health.hpp"

#include <linux/capability.h>

#include <algorithm>
#include <fstream>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/discover/nic_health.hpp"
#include "topo/discover/pci_config.hpp"
#include "topo/discover/rdma_health.hpp"
#include "topo/discover/versions.hpp"
#include "topo/model/peer_memory.hpp"
#include "topo/system/pcie_links.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
    std::error_code error;
    return fs::exists(path, error);
}

/// The rest of the first line that starts with `key`.
std::optional<std::string> line_after(const fs::path& path, std::string_view key) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
    }
    return std::nullopt;
}

/// A virtual function says "Unknown", and a width of 0 or 255.
std::optional<PciControls> read_pci_controls(const fs::path& device) {
    try {
        return parse_pci_controls(read_file(device / "config"));
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Adds a function and the bridges above it, which are the folders that hold its own.
void add_pci_health(Health& health, const Sysfs& sysfs, PciAddress address) {
    std::error_code gone;
    fs::path device = fs::canonical(sysfs.root() / "bus/pci/devices" / address.text(), gone);
    if (gone) return;
    while (!health.pci.contains(address)) {
        const auto upstream = PciAddress::parse(device.parent_path().filename().native());
        const fs::path group = device / "iommu_group";
        const fs::path driver = fs::read_symlink(device / "driver", gone);
        health.pci[address] = {upstream,
                               read_pcie_link(device, "current"),
                               read_pcie_link(device, "max"),
                               read_pci_controls(device),
                               is_present(group) ? read_attribute(group / "type") : "none",
                               driver.empty() ? "none" : driver.filename().string()};
        if (!upstream) return;
        address = *upstream;
        device = device.parent_path();
    }
}

std::optional<bool> read_virtual_machine(const fs::path& root) {
    if (const auto flags = line_after(root / "proc/cpuinfo", "flags"))
        return (*flags + " ").find(" hypervisor ") != std::string::npos;
    // Only x86 has that flag. Elsewhere a hypervisor may name itself, or stay unseen.
    if (!read_attribute(root / "sys/hypervisor/type").empty() ||
        is_present(root / "sys/firmware/devicetree/base/hypervisor") ||
        is_present(root / "sys/firmware/qemu_fw_cfg") ||
        read_attribute(root / "sys/class/dmi/id/product_name").ends_with("Virtual Machine")) {
        return true;
    }
    return std::nullopt;
}

std::vector<std::string> read_peer_memory(const fs::path& sys) {
    std::vector<std::string> clients;
    for (const PeerMemorySign& sign : peer_memory_signs) {
        if (is_present(sys / sign.path) && (clients.empty() || clients.back() != sign.name))
            clients.emplace_back(sign.name);
    }
    return clients;
}

/// Containers often have an empty file in its place.
std::optional<bool> kernel_has_symbol(const fs::path& root, std::string_view symbol) {
    std::ifstream file(root / "proc/kallsyms");
    std::optional<bool> found;
    for (std::string line; found != true && std::getline(file, line);) {
        // "ADDRESS TYPE NAME", then a tab and the module if it is in one.
        const std::string_view entry = std::string_view(line).substr(0, line.find('\t'));
        found = entry.substr(entry.rfind(' ') + 1) == symbol;
    }
    return found;
}

/// An option that the file does not mention may have become unconditional.
std::optional<bool> kernel_option(const fs::path& root, const std::string& option) {
    const std::string release = read_attribute(root / "proc/sys/kernel/osrelease");
    const fs::path modules = root / "lib/modules" / release;
    for (const fs::path& file :
         {root / "boot" / ("config-" + release), modules / "config", modules / "build/.config"}) {
        if (line_after(file, option + "=y")) return true;
        if (line_after(file, "# " + option + " is not set")) return false;
    }
    return std::nullopt;
}

void read_memory_lock(Health& health, const fs::path& self) {
    if (const auto limits = line_after(self / "limits", "Max locked memory")) {
        const std::string soft = limits->substr(0, limits->find(' '));
        health.memlock_bytes =
            soft == "unlimited" ? Health::unlimited : parse_integer<std::uint64_t>(soft);
    }
    const auto effective =
        parse_integer<std::uint64_t>(line_after(self / "status", "CapEff:").value_or(""), 16);
    if (!effective) return;
    // The kernel honours the capability only in the first user namespace, which maps every id.
    const std::string ids = read_attribute(self / "uid_map");
    health.ipc_lock = (*effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0 &&
                      (!is_present(self / "uid_map") || ids.ends_with(" 4294967295"));
}

std::optional<std::uint32_t> count_imex_channels(const fs::path& root) {
    try {
        return static_cast<std::uint32_t>(
            list_folder(root / "dev/nvidia-caps-imex-channels").size());
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

Health read_health(const Machine& machine, const Sysfs& sysfs) {
    const fs::path root = sysfs.root().parent_path();
    Health health;
    health.virtual_machine = read_virtual_machine(root);
    const std::vector<RdmaDevice> rdma_devices = find_rdma_devices(sysfs);
    health.rdma = read_rdma_health(sysfs, rdma_devices);
    health.nics = read_nic_health(machine, sysfs, rdma_devices);
    for (const Accelerator& accelerator : machine.accelerators)
        add_pci_health(health, sysfs, accelerator.pci);
    for (const Nic& nic : machine.nics) {
        if (nic.pci) add_pci_health(health, sysfs, *nic.pci);
    }
    for (const RdmaHealth& device : health.rdma) {
        if (device.data_direct_function)
            add_pci_health(health, sysfs, *device.data_direct_function);
    }
    add_versions(health, machine, sysfs);
    health.peer_memory = read_peer_memory(sysfs.root());
    health.rdma_dmabuf = kernel_has_symbol(root, "ib_umem_dmabuf_get");
    health.pci_p2pdma = kernel_option(root, "CONFIG_PCI_P2PDMA");
    health.dmabuf_move_notify = kernel_option(root, "CONFIG_DMABUF_MOVE_NOTIFY");
    read_memory_lock(health, root / "proc/self");
    health.imex_channels = count_imex_channels(root);
    return health;
}

}  // namespace ft
