#include "topo/discover/rdma.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/discover/load_failure.hpp"
#include "topo/discover/verbs_library.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

/// Whether an error of rdma-core tells what this process may do or the driver can do. Any other,
/// such as EIO during a reset of the firmware, may be gone at the next try.
bool is_lasting_error(int code) {
    return code == EPERM || code == EACCES || code == ENOENT || code == EOPNOTSUPP;
}

/// Reads "4: ACTIVE".
std::optional<unsigned> read_code(const fs::path& attribute) {
    const std::string text = read_attribute(attribute);
    return parse_integer<unsigned>(std::string_view(text).substr(0, text.find(':')));
}

/// Each entry costs a query of the firmware, so a free one after a full membership ends the search.
std::vector<std::uint16_t> read_partition_keys(const fs::path& port) {
    constexpr std::uint16_t full_member = 0x8000;
    std::vector<std::uint16_t> keys;
    bool is_full_member = false;
    for (unsigned index = 0;; ++index) {
        const std::string text = read_attribute(port / "pkeys" / std::to_string(index));
        const auto key = text.starts_with("0x") ? parse_integer<std::uint16_t>(text.substr(2), 16)
                                                : std::nullopt;
        const bool is_free = key == 0 || key == full_member;
        if (!key || (is_free && is_full_member)) return keys;
        if (is_free) continue;
        keys.push_back(*key);
        is_full_member = is_full_member || (*key & full_member) != 0;
    }
}

/// Only root may read the card's own mark, in its vital product data.
bool manages_nvswitch(const fs::path& function) {
    return is_nvswitch_manager(Sysfs::identity_of(function)) ||
           read_attribute(function / "vpd").find("SW_MNG") != std::string::npos;
}

void read_verbs_nodes(const Sysfs& sysfs, std::vector<RdmaDevice>& devices) {
    const fs::path nodes = sysfs.root() / "class/infiniband_verbs";
    for (const std::string& node : list_folder(nodes)) {
        const auto device =
            std::ranges::find(devices, read_attribute(nodes / node / "ibdev"), &RdmaDevice::name);
        if (device == devices.end()) continue;
        device->verbs_node = node;
        device->access = sysfs.access_to("infiniband/" + node);
    }
}

RdmaPort read_port(const fs::path& folder, std::uint32_t number) {
    RdmaPort port{number, port_state_from_verbs(read_code(folder / "state"))};
    port.rate =
        Bandwidth::reported_gbps(leading_number(read_attribute(folder / "rate")).value_or(0));
    const std::string layer = read_attribute(folder / "link_layer");
    if (layer == "InfiniBand") port.link_layer = Network::infiniband;
    if (layer == "Ethernet") port.link_layer = Network::roce;
    // The subnet manager sets them as the port comes up.
    if (port.link_layer == Network::infiniband && port.state == PortState::up)
        port.partition_keys = read_partition_keys(folder);
    return port;
}

RdmaDevice read_device(const Sysfs& sysfs, const std::string& name) {
    const fs::path entry = sysfs.root() / "class/infiniband" / name;
    RdmaDevice device{name};
    try {
        device.hardware = sysfs.hardware_of(entry);
        device.parent_netdev = read_attribute(entry / "parent");
        for (const std::string& port : list_folder(entry / "ports")) {
            if (const auto number = parse_integer<std::uint8_t>(port)) {
                device.ports.push_back(read_port(entry / "ports" / port, *number));
            }
        }
    } catch (const Error& error) {
        device.unfit = error.what();
        device.partly_unread = true;
    }
    if (device.ports.empty()) device.ports.emplace_back();
    if (read_code(entry / "node_type") == IBV_NODE_RNIC) {
        device.unfit = "it is an iWARP device, and iWARP is not a fabric for rails";
    } else if (device.ports.front().link_layer == Network::infiniband &&
               manages_nvswitch(entry / "device")) {
        device.unfit = nvswitch_manager_fault;
    }
    return device;
}

std::optional<Bandwidth> rate_of(const ibv_port_attr& attributes) {
    const std::map<unsigned, double> lane_gbps{{1, 2.5}, {2, 5},   {4, 10},  {8, 10},
                                               {16, 14}, {32, 25}, {64, 50}, {128, 100}};
    const std::map<unsigned, double> lanes{{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}};
    if (!lane_gbps.contains(attributes.active_speed) || !lanes.contains(attributes.active_width))
        return std::nullopt;
    return Bandwidth::reported_gbps(lane_gbps.at(attributes.active_speed) *
                                    lanes.at(attributes.active_width));
}

void query_ports(const VerbsLibrary& verbs, ibv_context* context, RdmaDevice& device) {
    std::size_t gid_slots = 0;
    for (RdmaPort& port : device.ports) {
        port.effective_rate = query_effective_rate(context, port.number);
        ibv_port_attr attributes{};
        if (const int code =
                verbs.query_port(context, static_cast<std::uint8_t>(port.number), &attributes)) {
            if (!is_lasting_error(code)) device.partly_unread = true;
            continue;
        }
        port.state = port_state_from_verbs(attributes.state);
        if (port.state == PortState::up && attributes.active_mtu >= IBV_MTU_256 &&
            attributes.active_mtu <= IBV_MTU_4096)
            port.mtu_bytes = 128U << static_cast<unsigned>(attributes.active_mtu);
        // The speed code has eight bits, and reports XDR as NDR; the kernel's text is exact.
        if (!port.rate) port.rate = rate_of(attributes);
        if (attributes.link_layer == IBV_LINK_LAYER_INFINIBAND)
            port.link_layer = Network::infiniband;
        if (attributes.link_layer == IBV_LINK_LAYER_ETHERNET) port.link_layer = Network::roce;
        gid_slots += static_cast<std::size_t>(std::max(attributes.gid_tbl_len, 0));
    }
    if (gid_slots == 0 || verbs.query_gid_table == nullptr) return;
    std::vector<ibv_gid_entry> table(gid_slots);
    const ssize_t count =
        verbs.query_gid_table(context, table.data(), table.size(), 0, sizeof(ibv_gid_entry));
    if (count < 0 && !is_lasting_error(static_cast<int>(-count))) device.partly_unread = true;
    table.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    for (const ibv_gid_entry& entry : table) {
        const auto port = std::ranges::find(device.ports, entry.port_num, &RdmaPort::number);
        if (port != device.ports.end())
            std::memcpy(port->gids.emplace_back().data(), entry.gid.raw, sizeof entry.gid.raw);
    }
}

void ask_verbs(const VerbsLibrary& verbs, ibv_device* handle, RdmaDevice& device) {
    device.known_to_verbs = true;
    const std::unique_ptr<ibv_context, decltype(verbs.close_device)> context(
        verbs.open_device(handle), verbs.close_device);
    if (!context) {
        const int code = errno;
        if (code == EPERM || code == EACCES) device.access = NodeAccess::denied;
        if (!is_lasting_error(code)) device.partly_unread = true;
        device.open_failure = "it cannot be opened: " + error_text(code);
        return;
    }
    device.open_failure.clear();
    query_ports(verbs, context.get(), device);
    device.data_direct = query_data_direct(context.get());
}

}  // namespace

std::vector<RdmaDevice> find_rdma_devices(const Sysfs& sysfs) {
    std::vector<RdmaDevice> devices;
    for (const std::string& name : list_folder(sysfs.root() / "class/infiniband")) {
        devices.push_back(read_device(sysfs, name));
        devices.back().open_failure =
            "it cannot be opened: rdma-core finds no device node or no driver for it";
    }
    if (devices.empty()) return devices;
    read_verbs_nodes(sysfs, devices);

    VerbsLibrary verbs;
    try {
        verbs = load_verbs_library();
    } catch (const Error& error) {
        for (RdmaDevice& device : devices) {
            device.open_failure = fmt::format("it cannot be opened: {}", error.what());
            if (!says_not_installed(error.what(), "libibverbs.so.1")) device.partly_unread = true;
        }
        return devices;
    }
    const std::unique_ptr<ibv_device*, decltype(verbs.free_device_list)> list(
        verbs.get_device_list(nullptr), verbs.free_device_list);
    if (!list) {
        const int code = errno;
        if (code == ENOSYS) return devices;  // ib_uverbs is not loaded
        throw Error(code, "rdma-core cannot list the RDMA devices: {}", error_text(code));
    }
    for (ibv_device** handle = list.get(); *handle != nullptr; ++handle) {
        const auto device = std::ranges::find(
            devices, std::string_view(verbs.get_device_name(*handle)), &RdmaDevice::name);
        if (device != devices.end()) ask_verbs(verbs, *handle, *device);
    }
    return devices;
}

}  // namespace ft
