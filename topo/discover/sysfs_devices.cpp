#include "topo/discover/sysfs_devices.hpp"

#include <algorithm>
#include <map>

#include "topo/base/file.hpp"
#include "topo/discover/bitmap.hpp"
#include "topo/discover/hwloc_devices.hpp"
#include "topo/model/pcie_link.hpp"
#include "topo/system/pcie_links.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

bool is_pci_bridge(const PciIdentity& identity) { return identity.class_code == 0x0604; }

std::optional<PciAddress> address_of_folder(const fs::path& folder) {
    return PciAddress::parse(folder.filename().native());
}

/// As for hwloc's bridges: ports and switches alternate, and only a switch has bridges at other
/// devices than 0 below it.
NodeKind kind_of_bridge(const fs::path& folder, NodeKind above) {
    const auto is_further_port = [&](const std::string& name) {
        const auto address = PciAddress::parse(name);
        return address && address->device != 0 && is_pci_bridge(Sysfs::identity_of(folder / name));
    };
    return above == NodeKind::port || std::ranges::any_of(list_folder(folder), is_further_port)
               ? NodeKind::pci_switch
               : NodeKind::port;
}

class TreeCompleter {
public:
    explicit TreeCompleter(Machine& machine) : machine_(machine) {
        const Tree& tree = machine.tree;
        for (NodeId node = 0; node < tree.size(); ++node) {
            if (tree[node].address) places_.emplace(*tree[node].address, node);
            if (tree[tree[node].parent].kind == NodeKind::host_bridge)
                host_bridges_.emplace(tree.root_bus(node), tree[node].parent);
        }
    }

    [[nodiscard]] bool has(PciAddress address) const { return places_.contains(address); }

    /// The place of the device in that folder. The folders above it are those of its bridges.
    NodeId ensure(const fs::path& folder, PciAddress address) {
        if (has(address)) return places_.at(address);
        const auto upstream = address_of_folder(folder.parent_path());
        const NodeId parent = upstream ? ensure(folder.parent_path(), *upstream)
                                       : ensure_host_bridge(folder, address);
        Node node{.kind = NodeKind::function,
                  .parent = parent,
                  .address = address,
                  .link = rate_of(read_pcie_link(folder, "current")),
                  .identity = Sysfs::identity_of(folder)};
        if (is_pci_bridge(node.identity))
            node.kind = kind_of_bridge(folder, machine_.tree[parent].kind);
        if (node.is_bridge() || node.identity.subsystem_vendor == 0)
            node.identity.subsystem_vendor = node.identity.subsystem_device = std::nullopt;
        const NodeId place = places_[address] = machine_.tree.add(node);
        if (!node.is_bridge()) add_hwloc_devices(machine_, place, nullptr);
        return place;
    }

private:
    NodeId ensure_host_bridge(const fs::path& folder, PciAddress address) {
        const auto [entry, is_new] =
            host_bridges_.try_emplace(PciAddress{address.domain, address.bus, 0, 0});
        if (is_new)
            entry->second =
                machine_.tree.add({.kind = NodeKind::host_bridge, .parent = locality_of(folder)});
        return entry->second;
    }

    /// The smallest place that holds every NUMA node with CPUs near the device.
    [[nodiscard]] NodeId locality_of(const fs::path& folder) const {
        const Bitmap near = new_bitmap();
        const Bitmap own = new_bitmap();
        const std::string mask = read_attribute(folder / "local_cpus");
        if (mask.empty() || hwloc_bitmap_sscanf(near.get(), mask.c_str()) != 0) return Tree::root;
        std::optional<NodeId> place;
        for (const NumaNode& numa : machine_.numa_nodes) {
            if (hwloc_bitmap_list_sscanf(own.get(), numa.cpus.c_str()) == 0 &&
                hwloc_bitmap_intersects(near.get(), own.get()) != 0)
                place = machine_.tree.common_ancestor(place.value_or(numa.node), numa.node);
        }
        return place.value_or(Tree::root);
    }

    Machine& machine_;
    std::map<PciAddress, NodeId> places_;
    std::map<std::optional<PciAddress>, NodeId> host_bridges_;  // by root bus
};

}  // namespace

void add_devices_from_sysfs(Machine& machine, const Sysfs& sysfs) {
    TreeCompleter completer(machine);
    const fs::path devices = sysfs.root() / "bus/pci/devices";
    for (const std::string& name : list_folder(devices)) {
        const auto address = PciAddress::parse(name);
        if (!address || completer.has(*address)) continue;
        std::error_code gone;
        const fs::path folder = fs::canonical(devices / name, gone);
        if (!gone) completer.ensure(folder, *address);
    }
    machine.normalize();
}

}  // namespace ft
