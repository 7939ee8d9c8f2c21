#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/identity.hpp"
#include "topo/model/pci_address.hpp"

namespace ft {

struct PcieLink {
    std::optional<std::uint32_t> megatransfers{};  ///< Per second and lane: 32000 for Gen5.
    std::optional<std::uint32_t> lanes{};
};

/// Control registers from extended config space. Nothing where the capability is absent.
struct PciControls {
    std::optional<std::uint16_t> acs{};
    std::optional<std::uint16_t> ats{};

    static constexpr std::uint16_t acs_request_redirect = 0x04;
    static constexpr std::uint16_t acs_completion_redirect = 0x08;
    static constexpr std::uint16_t acs_direct_translated = 0x40;
    static constexpr std::uint16_t ats_enable = 0x8000;
};

/// An accelerator, a NIC, or a bridge above one.
struct PciHealth {
    /// The bridge above it as the kernel sees it, whatever an overlay says.
    std::optional<PciAddress> upstream{};
    PcieLink current{};
    PcieLink most{};
    std::optional<PciControls> controls{};  ///< Nothing if they may not be read.
    /// Its IOMMU group's type ("identity", "DMA-FQ"), or "none" without a group. Empty if unknown.
    std::string iommu{};
    std::string
        driver{};  ///< The kernel's driver that is bound to it, or "none". Empty if unknown.
    /// Of an accelerator or a NIC: its module's version, else the kernel's. Empty if unknown.
    std::string driver_version{};
    std::string firmware{};  ///< A NIC's firmware version, or a GPU's VBIOS. Empty if unknown.
};

enum class NodeAccess { granted, denied, missing };

struct PortHealth {
    std::uint32_t number = 1;
    std::string physical_state{};  ///< "LinkUp", "Polling", "Disabled". Empty if unknown.
};

struct RdmaHealth {
    std::string name{};
    std::string device_node{};  ///< "uverbs0". Empty if the kernel has none for it.
    NodeAccess access = NodeAccess::missing;
    bool unfit = false;  ///< It is not meant to be a rail, as an NVSwitch's management function.
    std::vector<PortHealth> ports{};
    /// Whether it has a second PCI function for DMA, as ConnectX-8 can. Nothing if not told.
    std::optional<bool> data_direct{};
    std::optional<PciAddress> data_direct_function{};
};

/// The far end of a cable. It is a switch, or another host where there is none.
struct Neighbour {
    std::string interface {};   ///< The near end, as a bond's member. Empty on InfiniBand.
    std::string switch_id{};    ///< LLDP's chassis id, or InfiniBand's node GUID.
    std::string switch_name{};  ///< Empty if it tells none, and in an anonymous snapshot.
    std::string switch_port{};  ///< "Ethernet1/7", "17"

    auto operator<=>(const Neighbour&) const = default;
};

enum class GidAddress { ipv4, ipv6, link_local };

/// An entry of a RoCE port's GID table that this network namespace can use.
struct RoceGid {
    std::uint32_t index = 0;
    std::uint32_t roce_version = 2;
    GidAddress address = GidAddress::ipv4;
    std::string interface {};  ///< The one that has the address, which may be a VLAN or a bond.
};

/// What decides whether, and how fast, a NIC meets another host's.
struct NicHealth {
    std::string name{};  ///< With `port`, that of its Nic.
    std::uint32_t port = 1;
    std::optional<std::uint32_t> mtu_bytes{};       ///< Of its IP interface.
    std::optional<std::uint32_t> rdma_mtu_bytes{};  ///< The RDMA port's active MTU.
    std::optional<std::vector<RoceGid>> gids{};     ///< By index. Nothing if unknown, or not RoCE.
    std::vector<Neighbour> neighbours{};            ///< By interface. Empty if unknown.
    /// Whether the kernel sends from its interface's address through that interface. Known only
    /// where interfaces share a subnet.
    std::optional<bool> routes_own_address{};
};

/// What `fabtopo doctor` reads besides the Machine. An empty optional is an unknown fact.
struct Health {
    static constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

    std::optional<bool> virtual_machine{};
    std::map<PciAddress, PciHealth> pci{};
    std::vector<RdmaHealth> rdma{};
    std::vector<NicHealth> nics{};

    std::vector<std::string> peer_memory{};    ///< The loaded clients: "nvidia_peermem".
    std::optional<bool> rdma_dmabuf{};         ///< The kernel has ib_umem_dmabuf_get.
    std::optional<bool> pci_p2pdma{};          ///< CONFIG_PCI_P2PDMA
    std::optional<bool> dmabuf_move_notify{};  ///< CONFIG_DMABUF_MOVE_NOTIFY
    /// Whether its runtime can export an accelerator's memory. Absent where no runtime told.
    std::map<PciAddress, bool> exports_dmabuf{};
    /// Whether libfabric takes a vendor's memory. Absent where it could not be asked.
    std::map<Vendor, bool> libfabric_takes{};

    std::optional<std::uint64_t> memlock_bytes{};  ///< The soft limit, or `unlimited`.
    std::optional<bool> ipc_lock{};                ///< CAP_IPC_LOCK lifts that limit.
    std::optional<std::uint32_t> imex_channels{};

    /// Null if nothing is known of the NIC with this name and port.
    [[nodiscard]] const NicHealth* find_nic(std::string_view name,
                                            std::uint32_t port) const noexcept {
        for (const NicHealth& nic : nics) {
            if (nic.name == name && nic.port == port) return &nic;
        }
        return nullptr;
    }
};

}  // namespace ft
