#include "topo/discover/hwloc_devices.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <hwloc.h>

#include "topo/base/text.hpp"

namespace ft {
namespace {

struct OsDevices {
    std::vector<hwloc_obj_t> rdma;
    std::vector<hwloc_obj_t> netdevs;
    std::uint32_t rsmi = 0;
};

std::string_view name_of(hwloc_obj_t object) { return object->name != nullptr ? object->name : ""; }

std::string_view info(hwloc_obj_t object, const char* key) {
    const char* const value = hwloc_obj_get_info_by_name(object, key);
    return value != nullptr ? value : "";
}

bool has_type(hwloc_obj_t device, unsigned long type) {
#if HWLOC_API_VERSION >= 0x00030000
    return (device->attr->osdev.types & type) != 0;
#else
    // hwloc stores the file's number, which C++ may not read as the enum.
    unsigned number = 0;
    std::memcpy(&number, &device->attr->osdev.type, sizeof number);
    return number == type;
#endif
}

OsDevices os_devices(hwloc_obj_t function) {
    OsDevices found;
    for (hwloc_obj_t child = function->io_first_child; child != nullptr;
         child = child->next_sibling) {
        if (child->type != HWLOC_OBJ_OS_DEVICE) continue;
        if (has_type(child, HWLOC_OBJ_OSDEV_OPENFABRICS)) {
            found.rdma.push_back(child);
        } else if (has_type(child, HWLOC_OBJ_OSDEV_NETWORK)) {
            found.netdevs.push_back(child);
        } else if (name_of(child).starts_with("rsmi")) {
            ++found.rsmi;
        }
    }
    std::ranges::sort(found.netdevs, {}, [](hwloc_obj_t netdev) { return name_of(netdev); });
    return found;
}

std::string_view port_info(hwloc_obj_t rdma, std::uint32_t port, std::string_view key) {
    std::array<char, 32> name{"Port"};
    key.copy(std::to_chars(&name[4], &name[16], port).ptr, 15);
    return info(rdma, name.data());
}

/// Those for which hwloc wrote a state, and at least one.
std::uint32_t count_ports(hwloc_obj_t rdma) {
    std::uint32_t ports = 1;
    while (ports < 255 && !port_info(rdma, ports + 1, "State").empty()) ++ports;
    return ports;
}

std::string netdev_of(const std::vector<hwloc_obj_t>& netdevs, std::uint32_t port) {
    for (hwloc_obj_t netdev : netdevs) {
        if (parse_integer<std::uint32_t>(info(netdev, "Port")) == port)
            return std::string(name_of(netdev));
    }
    return port <= netdevs.size() ? std::string(name_of(netdevs[port - 1])) : std::string();
}

/// What the ports of one PCI function share.
struct NicFunction {
    NodeId node;
    PciAddress pci;
    Network network;
};

Nic& add_port(Machine& machine, const NicFunction& function, std::uint32_t port) {
    Nic& nic = machine.nics.emplace_back();
    nic.node = function.node;
    nic.pci = function.pci;
    nic.network = function.network;
    nic.port = port;
    return nic;
}

void add_rdma_ports(Machine& machine, const NicFunction& function, hwloc_obj_t rdma,
                    const OsDevices& devices) {
    for (std::uint32_t port = 1, ports = count_ports(rdma); port <= ports; ++port) {
        Nic& nic = add_port(machine, function, port);
        nic.name = name_of(rdma);
        nic.netdev = netdev_of(devices.netdevs, port);
        nic.state = port_state_from_verbs(parse_integer<unsigned>(port_info(rdma, port, "State")));
        if (row_of(nic.network).subnets == SubnetKind::gid_prefix) {
            constexpr std::size_t prefix_length = std::string_view("fe80:0000:0000:0000").size();
            nic.subnet = lower(port_info(rdma, port, "GID0").substr(0, prefix_length));
        }
        if (devices.rdma.size() > 1)
            nic.physical_port = fmt::format("{}/{}", nic.pci->text(), port);
        nic.provider_entries.reserve(providers_of(nic.network).size());
        assume_provider_entries(nic, nic.name);
    }
}

void add_nics(Machine& machine, const NicFunction& function, const OsDevices& devices) {
    for (hwloc_obj_t rdma : devices.rdma) add_rdma_ports(machine, function, rdma, devices);
    if (!devices.rdma.empty()) return;
    const std::size_t ports =
        function.network == Network::ip ? std::max<std::size_t>(devices.netdevs.size(), 1) : 1;
    for (std::uint32_t port = 1; port <= ports; ++port) {
        Nic& nic = add_port(machine, function, port);
        if (port <= devices.netdevs.size())
            nic.name = nic.netdev = name_of(devices.netdevs[port - 1]);
        assume_provider_entries(nic,
                                {});  // Slingshot's interface hsn0 does not tell its domain cxiN
    }
}

}  // namespace

void add_hwloc_devices(Machine& machine, NodeId node, hwloc_obj* function) {
    const Node& place = machine.tree[node];
    const OsDevices devices = function != nullptr ? os_devices(function) : OsDevices();
    if (const auto vendor = accelerator_vendor(place.identity, *place.address)) {
        machine.accelerators.push_back({*place.address, node, *vendor, std::max(devices.rsmi, 1U)});
    } else if (const auto network = network_of(place.identity, !devices.rdma.empty())) {
        add_nics(machine, {node, *place.address, *network}, devices);
        machine.check_size();
    }
}

}  // namespace ft
