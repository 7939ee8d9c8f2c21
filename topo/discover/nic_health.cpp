#include "topo/discover/nic_health.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/system/egress.hpp"
#include "topo/system/subnets.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

GidAddress kind_of_gid(const IpAddress& gid) {
    constexpr std::array<std::uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    if (is_link_local(gid)) return GidAddress::link_local;
    return std::equal(mapped.begin(), mapped.end(), gid.begin()) ? GidAddress::ipv4
                                                                 : GidAddress::ipv6;
}

/// Reads sysfs, which needs neither rdma-core nor the device's node.
class GidReader {
public:
    explicit GidReader(const Sysfs& sysfs)
        : sysfs_(sysfs), interfaces_(list_folder(sysfs.root() / "class/net")) {
        if (!sysfs.is_redirected()) addresses_ = list_addresses();
    }

    [[nodiscard]] std::optional<std::vector<RoceGid>> of(const Nic& nic) const {
        const fs::path port =
            sysfs_.root() / "class/infiniband" / nic.name / "ports" / std::to_string(nic.port);
        std::vector<RoceGid> gids;
        for (std::uint32_t index = 0;; ++index) {
            const std::string entry = std::to_string(index);
            const std::string text = read_attribute(port / "gids" / entry);
            if (text.empty()) return index == 0 ? std::nullopt : std::optional(std::move(gids));
            IpAddress gid{};
            // A free entry is all zeros.
            if (inet_pton(AF_INET6, text.c_str(), gid.data()) != 1 || gid == IpAddress{}) continue;
            const std::string type = read_attribute(port / "gid_attrs/types" / entry);
            std::string interface = read_attribute(port / "gid_attrs/ndevs" / entry);
            if (type.empty() || !is_ours(gid, interface)) continue;
            gids.push_back(
                {index, type == "RoCE v2" ? 2U : 1U, kind_of_gid(gid), std::move(interface)});
        }
    }

private:
    /// A device that containers share has the entries of all their network namespaces, whose
    /// interfaces may have equal names. A link-local entry need not be an interface's address.
    [[nodiscard]] bool is_ours(const IpAddress& gid, const std::string& interface) const {
        if (addresses_.empty() || is_link_local(gid))
            return std::ranges::binary_search(interfaces_, interface);
        return std::ranges::any_of(addresses_, [&](const InterfaceAddress& own) {
            return own.address == gid && own.interface == interface;
        });
    }

    const Sysfs& sysfs_;
    std::vector<std::string> interfaces_;
    std::vector<InterfaceAddress> addresses_;  ///< Empty if unknown.
};

std::optional<std::uint32_t> active_mtu(const Nic& nic, const std::vector<RdmaDevice>& devices) {
    const auto device = std::ranges::find(devices, nic.name, &RdmaDevice::name);
    if (nic.network == Network::ip || device == devices.end()) return std::nullopt;
    const auto port = std::ranges::find(device->ports, nic.port, &RdmaPort::number);
    return port != device->ports.end() ? port->mtu_bytes : std::nullopt;
}

std::optional<bool> routes_own_address(const Nic& nic, const std::vector<InterfaceAddress>& all) {
    const InterfaceAddress* own = nullptr;
    bool is_shared = false;
    for (const InterfaceAddress& one : all) {
        if (one.subnet != nic.ip_subnet) continue;
        is_shared = is_shared || one.interface != nic.netdev;
        if (own == nullptr && one.interface == nic.netdev) own = &one;
    }
    return own != nullptr && is_shared ? leaves_by_own_interface(*own) : std::nullopt;
}

}  // namespace

std::vector<NicHealth> read_nic_health(const Machine& machine, const Sysfs& sysfs,
                                       const std::vector<RdmaDevice>& rdma_devices) {
    const GidReader gids(sysfs);
    const std::vector<InterfaceAddress> addresses = list_addresses();
    std::vector<NicHealth> nics;
    for (const Nic& nic : machine.nics) {
        if (nic.name.empty() || nic.backing == Backing::loopback) continue;
        NicHealth& health = nics.emplace_back(NicHealth{nic.name, nic.port});
        if (!nic.netdev.empty()) {
            health.mtu_bytes = parse_integer<std::uint32_t>(
                read_attribute(sysfs.root() / "class/net" / nic.netdev / "mtu"));
        }
        health.routes_own_address = routes_own_address(nic, addresses);
        health.rdma_mtu_bytes = active_mtu(nic, rdma_devices);
        if (nic.network == Network::roce) health.gids = gids.of(nic);
    }
    return nics;
}

}  // namespace ft
