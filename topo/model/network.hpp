// What each network is like.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace ft {

/// NICs of different networks cannot talk to each other. The order breaks ties between fabrics.
enum class Network { efa, slingshot, omnipath, infiniband, roce, ip };

/// What tells a NIC's subnet.
enum class SubnetKind {
    none,
    gid_prefix,  ///< Isolated rails all have the default prefix, so an equal one proves nothing.
    ip,          ///< The addresses of its interface. Two NICs in one such subnet meet.
};

/// The kernel's interface through which a NIC's driver pins device memory without a dma-buf.
enum class PeerMemoryInterface {
    none,  ///< The driver has a way of its own, or pins no device memory.
    efa,
    verbs,
};

struct NetworkRow {
    const char* name;
    const char* title;  ///< Its name in a sentence: "InfiniBand".
    /// It is one switched network, on which any two NICs meet.
    bool all_nics_meet = false;
    /// Its NICs are RDMA devices of the kernel, which libibverbs opens.
    bool has_verbs_devices = false;
    SubnetKind subnets = SubnetKind::none;
    PeerMemoryInterface peer_memory = PeerMemoryInterface::none;
    /// The last byte of a NIC's node GUID tells which of its card's functions it is.
    bool guid_tells_function = false;
    /// The most pages that a NIC maps in all its regions together. Nothing if no limit is known.
    std::optional<std::size_t> page_budget{};
};

/// In the order of Network.
inline constexpr std::array network_rows = std::to_array<NetworkRow>({
    {.name = "efa",
     .title = "EFA",
     .all_nics_meet = true,
     .has_verbs_devices = true,
     .peer_memory = PeerMemoryInterface::efa,
     .guid_tells_function = true,
     // An EFA maps about 24 Mi pages. No interface tells the figure; this is Mooncake's, which
     // leaves room for other regions.
     .page_budget = std::size_t{22} << 20U},
    {.name = "slingshot", .title = "Slingshot", .all_nics_meet = true},
    {.name = "omnipath",
     .title = "Omni-Path",
     .has_verbs_devices = true,
     .subnets = SubnetKind::gid_prefix},
    {.name = "infiniband",
     .title = "InfiniBand",
     .has_verbs_devices = true,
     .subnets = SubnetKind::gid_prefix,
     .peer_memory = PeerMemoryInterface::verbs},
    {.name = "roce",
     .title = "RoCE",
     .has_verbs_devices = true,
     .subnets = SubnetKind::ip,
     .peer_memory = PeerMemoryInterface::verbs},
    {.name = "ip", .title = "IP", .subnets = SubnetKind::ip},
});
static_assert(network_rows.size() == static_cast<std::size_t>(Network::ip) + 1);

constexpr const NetworkRow& row_of(Network network) noexcept {
    return network_rows[static_cast<std::size_t>(network)];
}

constexpr const char* name_of(Network network) noexcept { return row_of(network).name; }
constexpr const char* title_of(Network network) noexcept { return row_of(network).title; }

/// The row with that name. Null for a network that this version does not know.
constexpr const NetworkRow* find_network_row(std::string_view name) noexcept {
    for (const NetworkRow& row : network_rows) {
        if (name == row.name) return &row;
    }
    return nullptr;
}

}  // namespace ft
