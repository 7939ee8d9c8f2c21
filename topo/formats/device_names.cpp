#include "topo/formats/device_names.hpp"

#include <array>
#include <utility>

namespace ft {

std::optional<Network> network_by_device_name(std::string_view name) noexcept {
    // The first match counts. mlx5 bonds only Ethernet ports; its other devices may be either kind,
    // unless a site has renamed them by it.
    constexpr auto prefixes = std::to_array<std::pair<std::string_view, Network>>({
        {"mlx5_bond_", Network::roce},
        {"mlx5_eth", Network::roce},
        {"mlx5_roce", Network::roce},
        {"mlx5_", Network::infiniband},
        {"mlx4_", Network::infiniband},
        {"roce", Network::roce},
        {"bnxt_re", Network::roce},
        {"ionic_", Network::roce},
        {"irdma", Network::roce},
        {"hfi1_", Network::omnipath},
        {"cxi", Network::slingshot},
        {"efa_", Network::efa},
    });
    for (const auto& [prefix, network] : prefixes) {
        if (name.starts_with(prefix)) return network;
    }
    return std::nullopt;
}

}  // namespace ft
