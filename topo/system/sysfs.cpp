#include "topo/system/sysfs.hpp"

#include <fcntl.h>
#include <net/if_arp.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

constexpr int max_layers = 8;  // the kernel's own limit on stacked interfaces

/// Empty where the link is absent.
fs::path target_of(const fs::path& link) {
    std::error_code error;
    return fs::canonical(link, error);
}

/// The last PCI function on the way to a device: virtio and USB devices hang below theirs.
std::optional<PciAddress> pci_above(const fs::path& device) {
    std::optional<PciAddress> address;
    for (const fs::path& step : device) {
        if (const auto parsed = PciAddress::parse(step.native())) address = parsed;
    }
    return address;
}

std::optional<std::uint16_t> read_id(const fs::path& attribute) {
    const std::string text = read_attribute(attribute);  // "0x10de", or "0x030200" for a class
    return text.size() < 6 ? std::nullopt
                           : parse_integer<std::uint16_t>(std::string_view(text).substr(2, 4), 16);
}

PortState state_from_operstate(const std::string& operstate) {
    if (operstate == "up") return PortState::up;
    return operstate == "down" || operstate == "lowerlayerdown" ? PortState::down
                                                                : PortState::unknown;
}

void read_bonding(const fs::path& entry, Netdev& netdev) {
    if (!netdev.master.empty())
        netdev.stands_by = read_attribute(entry / "bonding_slave/state") == "backup";
    if (netdev.hardware.backing == Backing::hardware) {
        // Representors of functions have the same switch id, and names such as "pf0vf1".
        const std::string port = read_attribute(entry / "phys_port_name");
        if (port.starts_with('p') && parse_integer<unsigned>(port.substr(1)))
            netdev.uplink_of = read_attribute(entry / "phys_switch_id");
    } else if (netdev.hardware.backing == Backing::stacked) {
        netdev.lower = lower_interfaces(entry);
        const std::string mode = read_attribute(entry / "bonding/mode");  // "802.3ad 4"
        netdev.is_bond = !mode.empty();
        netdev.spreads_traffic =
            netdev.is_bond && !mode.starts_with("active-backup") && !mode.starts_with("broadcast");
    }
}

}  // namespace

std::vector<std::string> lower_interfaces(const fs::path& entry) {
    constexpr std::string_view prefix = "lower_";
    std::vector<std::string> names;
    for (const std::string& name : list_folder(entry)) {
        if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
    }
    return names;
}

Sysfs Sysfs::from_environment() {
    const auto root = environment("HWLOC_FSROOT");
    if (!root) return {"/sys", false};
    std::error_code error;
    if (!fs::is_directory(*root, error)) {
        throw Error(ENOENT, "HWLOC_FSROOT={}: {}", *root, error ? error.message() : "not a folder");
    }
    const fs::path sys = fs::path(*root) / "sys";
    if (!fs::is_directory(sys / "devices/system/cpu", error)) {
        throw Error(
            EINVAL,
            "HWLOC_FSROOT={}: it has no sys/devices/system/cpu, so it is not a machine's root",
            *root);
    }
    return {sys, true};
}

bool Sysfs::hides_devices() const {
    const std::vector<std::string> roots = list_folder(sys_ / "devices");
    const auto has_functions = [&](const std::string& name) {
        return name.starts_with("pci") &&
               std::ranges::any_of(
                   list_folder(sys_ / "devices" / name),
                   [](const std::string& entry) { return PciAddress::parse(entry).has_value(); });
    };
    return roots.empty() || (list_folder(sys_ / "bus/pci/devices").empty() &&
                             std::ranges::any_of(roots, has_functions));
}

Hardware Sysfs::hardware_of(const fs::path& entry) const { return hardware_of(entry, max_layers); }

Hardware Sysfs::hardware_of(const fs::path& entry, int layers_left) const {
    Hardware own;
    // Software RDMA devices name their interface; older kernels also give them its device.
    const std::string parent = read_attribute(entry / "parent");
    if (const fs::path device = target_of(entry / "device"); !device.empty() && parent.empty()) {
        const fs::path physical = target_of(device / "physfn");
        own = {device, physical.empty() ? device : physical, pci_above(device), Backing::hardware};
    }
    // Hyper-V's interface is a device of its own, with the PCI function below it.
    if (own.pci || layers_left == 0) return own;

    std::vector<std::string> below = lower_interfaces(entry);
    if (!parent.empty()) below.insert(below.begin(), parent);
    Hardware best = own;
    for (const std::string& name : below) {
        Hardware found = hardware_of(sys_ / "class/net" / name, layers_left - 1);
        if (found.device.empty()) continue;
        found.backing = Backing::stacked;
        if (best.device.empty() || (found.pci && (!best.pci || found.pci < best.pci))) best = found;
    }
    return best;
}

std::optional<Hardware> Sysfs::own_function(PciAddress address) const {
    const fs::path device = target_of(sys_ / "bus/pci/devices" / address.text());
    if (device.empty() || !target_of(device / "physfn").empty() ||
        target_of(device / "driver").filename().native().find("vfio") != std::string::npos)
        return std::nullopt;
    return Hardware{device, device, address, Backing::hardware};
}

Netdev Sysfs::netdev(const std::string& name) const {
    const fs::path entry = sys_ / "class/net" / name;
    Netdev netdev{name, hardware_of(entry)};
    if (parse_integer<int>(read_attribute(entry / "type")) == ARPHRD_LOOPBACK)
        netdev.hardware.backing = Backing::loopback;
    netdev.port = parse_integer<std::uint16_t>(read_attribute(entry / "dev_port")).value_or(0) + 1U;
    netdev.state = state_from_operstate(read_attribute(entry / "operstate"));
    netdev.speed = Bandwidth::reported_gbps(
        leading_number(read_attribute(entry / "speed")).value_or(0) / 1000);
    netdev.master = target_of(entry / "master").filename();
    read_bonding(entry, netdev);
    return netdev;
}

std::vector<Netdev> Sysfs::netdevs() const {
    std::vector<Netdev> found;
    for (const std::string& name : list_folder(sys_ / "class/net")) {
        try {
            found.push_back(netdev(name));
        } catch (const Error&) {
            // One unreadable interface must not hide the others.
            found.push_back({.name = name, .hardware = {}, .unread = true});
        }
    }
    return found;
}

PciIdentity Sysfs::identity_of(const fs::path& function) {
    return {read_id(function / "vendor"), read_id(function / "device"), read_id(function / "class"),
            read_id(function / "subsystem_vendor"), read_id(function / "subsystem_device")};
}

NodeAccess Sysfs::access_to(const fs::path& node) const {
    // The kernel asks the device cgroup here too.
    const fs::path path = sys_.parent_path() / "dev" / node;
    if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) == 0) return NodeAccess::granted;
    return errno == ENOENT ? NodeAccess::missing : NodeAccess::denied;
}

}  // namespace ft
