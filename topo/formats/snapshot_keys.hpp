#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "topo/model/machine.hpp"

/// The keys and words of the snapshot format, stated once for its reader and its writer. They are
/// frozen: a key may be added, but none may change. `io.need` is a key that must be present,
/// and `io.flag` one that is written only if it is true.
namespace ft::snapshot {

// Each in the order of its enum.
constexpr auto words(NodeKind /*tag*/) {
    return std::array{"machine", "package", "numa", "host_bridge", "port", "switch", "function"};
}
constexpr auto words(Vendor /*tag*/) {
    std::array<const char*, vendor_rows.size()> names{};
    std::ranges::transform(vendor_rows, names.begin(), &VendorRow::name);
    return names;
}
constexpr auto words(Network /*tag*/) {
    std::array<const char*, network_rows.size()> names{};
    std::ranges::transform(network_rows, names.begin(), &NetworkRow::name);
    return names;
}
constexpr auto words(Provider /*tag*/) { return provider_column(&ProviderRow::name); }
constexpr auto words(Backing /*tag*/) {
    return std::array{"hardware", "stacked", "software", "loopback"};
}
constexpr auto words(PortState /*tag*/) {
    return std::array{"unknown", "up", "down", "initializing"};
}
constexpr auto words(LinkKind /*tag*/) { return std::array{"nvlink", "xgmi", "ualink"}; }
constexpr auto words(FabricState /*tag*/) { return std::array{"pending", "failed", "ready"}; }
constexpr auto words(NodeAccess /*tag*/) { return std::array{"granted", "denied", "missing"}; }
constexpr auto words(GidAddress /*tag*/) { return std::array{"ipv4", "ipv6", "link_local"}; }

static_assert(words(LinkKind{}).size() == all_link_kinds.size());

/// A Machine whose tree is a bare list, since a Tree cannot hold what a damaged file may.
struct Contents {
    std::vector<Node> nodes;
    Machine machine;
};

void keys(auto& io, Node& node) {
    io.need("kind", node.kind);
    io.need("parent", node.parent);
    io("os_index", node.os_index);
    io("pci", node.address);
    io("link_mbps", node.link);
    io("vendor_id", node.identity.vendor);
    io("device_id", node.identity.device);
    io("class", node.identity.class_code);
    io("subsystem_vendor_id", node.identity.subsystem_vendor);
    io("subsystem_device_id", node.identity.subsystem_device);
    io("root_bus", node.kept_root_bus);
}

void keys(auto& io, Accelerator& accelerator) {
    io.need("pci", accelerator.pci);
    io.need("node", accelerator.node);
    io.need("vendor", accelerator.vendor);
    io("partitions", accelerator.partitions);
    io.flag("has_mig_instance", accelerator.has_mig_instance);
}

void keys(auto& io, ProviderEntry& entry) {
    io.need("provider", entry.provider);
    io("msg", entry.domain(Endpoint::msg));
    io("rdm", entry.domain(Endpoint::rdm));
    io("dgram", entry.domain(Endpoint::dgram));
}

void keys(auto& io, NicMember& member) {
    io("name", member.name);
    io("node", member.node);
    io("state", member.state);
    io("line_mbps", member.line_rate);
}

void keys(auto& io, Nic& nic) {
    io("name", nic.name);
    io("netdev", nic.netdev);
    io.need("node", nic.node);
    io("pci", nic.pci);
    io("port", nic.port);
    io.need("network", nic.network);
    io("backing", nic.backing);
    io("state", nic.state);
    io("line_mbps", nic.line_rate);
    io("subnet", nic.subnet);
    io("ip_subnet", nic.ip_subnet);
    io("physical_port", nic.physical_port);
    io("fault", nic.fault);
    io("offers", nic.provider_entries);
    io("data_direct", nic.data_direct);
    io("members", nic.members);
    io("flow_mbps", nic.flow_rate);
    io("partition_keys", nic.partition_keys);
    io("verbs_node", nic.verbs_node);
    io.flag("inaccessible", nic.inaccessible);
    io.flag("link_local", nic.link_local);
    io.flag("ip_link_local", nic.ip_link_local);
    io.flag("manages_nvswitch", nic.manages_nvswitch);
    io.flag("manages_subnet", nic.manages_subnet);
}

void keys(auto& io, NumaNode& numa) {
    io.need("id", numa.id);
    io.need("node", numa.node);
    io("cpus", numa.cpus);
}

void keys(auto& io, DriverDevice& device) {
    io.need("pci", device.pci);
    io("partition", device.partition);
    io.need("alias", device.alias);
    io("uuid", device.uuid);
    io("driver_id", device.driver_id);
    io("accessible", device.accessible);
    io("device_node", device.device_node);
}

void keys(auto& io, Link& link) {
    io.need("from", link.from);
    io("to", link.to);
    io.need("kind", link.kind);
    io("count", link.count);
    io("mbps", link.bandwidth);
}

void keys(auto& io, FabricMembership& membership) {
    io.need("kind", membership.kind);
    io.need("state", membership.state);
    io("detail", membership.detail);
    io("id", membership.id.id);
    io("clique", membership.id.clique);
    io("health_mask", membership.health_mask);
}

void keys(auto& io, Interconnect& interconnect) {
    io("links", interconnect.links);
    io("fabrics", interconnect.fabrics);
    io("peer_access", interconnect.peer_access);
    io.flag("complete", interconnect.complete);
}

void keys(auto& io, PciControls& controls) {
    io("acs", controls.acs);
    io("ats", controls.ats);
}

void keys(auto& io, PciHealth& device) {
    io("upstream", device.upstream);
    io("mts", device.current.megatransfers);
    io("lanes", device.current.lanes);
    io("max_mts", device.most.megatransfers);
    io("max_lanes", device.most.lanes);
    io("controls", device.controls);
    io("iommu", device.iommu);
    io("driver", device.driver);
    io("driver_version", device.driver_version);
    io("firmware", device.firmware);
}

void keys(auto& io, PortHealth& port) {
    io.need("number", port.number);
    io("physical_state", port.physical_state);
}

void keys(auto& io, RdmaHealth& device) {
    io("name", device.name);
    io("device_node", device.device_node);
    io.need("access", device.access);
    io("unfit", device.unfit);
    io("ports", device.ports);
    io("data_direct", device.data_direct);
    io("data_direct_function", device.data_direct_function);
}

void keys(auto& io, Neighbour& neighbour) {
    io("interface", neighbour.interface);
    io("switch_id", neighbour.switch_id);
    io("switch_name", neighbour.switch_name);
    io("switch_port", neighbour.switch_port);
}

void keys(auto& io, RoceGid& gid) {
    io.need("index", gid.index);
    io.need("roce_version", gid.roce_version);
    io.need("address", gid.address);
    io("interface", gid.interface);
}

void keys(auto& io, NicHealth& nic) {
    io.need("name", nic.name);
    io("port", nic.port);
    io("mtu", nic.mtu_bytes);
    io("rdma_mtu", nic.rdma_mtu_bytes);
    io("gids", nic.gids);
    io("neighbours", nic.neighbours);
    io("routes_own_address", nic.routes_own_address);
}

void keys(auto& io, Health& health) {
    io("virtual_machine", health.virtual_machine);
    io("pci", health.pci);
    io("rdma", health.rdma);
    io("nics", health.nics);
    io("peer_memory", health.peer_memory);
    io("rdma_dmabuf", health.rdma_dmabuf);
    io("pci_p2pdma", health.pci_p2pdma);
    io("dmabuf_move_notify", health.dmabuf_move_notify);
    io("exports_dmabuf", health.exports_dmabuf);
    io("libfabric_takes", health.libfabric_takes);
    io("memlock_bytes", health.memlock_bytes);
    io("ipc_lock", health.ipc_lock);
    io("imex_channels", health.imex_channels);
}

void keys(auto& io, Contents& contents) {
    Machine& machine = contents.machine;
    io.need("nodes", contents.nodes);
    io("accelerators", machine.accelerators);
    io("nics", machine.nics);
    io("numa_nodes", machine.numa_nodes);
    io("numa_latency", machine.numa_latency);
    io("driver_devices", machine.driver_devices);
    io("interconnect", machine.interconnect);
    io("dropped", machine.dropped);
    io("health", machine.health);
    io("warnings", machine.warnings);
    io("missing_devices", machine.missing_devices);
    io.flag("ip_addresses_unknown", machine.ip_addresses_unknown);
    io.flag("made_up_addresses", machine.made_up_addresses);
    io("libfabric_version", machine.libfabric_version);
}

}  // namespace ft::snapshot
