#include "topo/model/nic.hpp"

#include <algorithm>

namespace ft {

PortState port_state_from_verbs(std::optional<unsigned> state) noexcept {
    switch (state.value_or(0)) {
        case 1:
            return PortState::down;
        case 2:  // INIT
        case 3:  // ARMED
            return PortState::initializing;
        case 4:
        case 5:  // ACTIVE_DEFER
            return PortState::up;
        default:
            return PortState::unknown;
    }
}

const ProviderEntry* Nic::entry_of(Provider provider) const noexcept {
    const auto found = std::ranges::find(provider_entries, provider, &ProviderEntry::provider);
    return found == provider_entries.end() ? nullptr : &*found;
}

bool Nic::reachable(Network over, Provider provider) const noexcept {
    if (entry_of(provider) == nullptr) return false;
    if (is_ip_only(provider) && network != Network::ip) return over == Network::ip;
    return over == network && fault.empty();
}

bool Nic::is_link_local(Network over) const noexcept {
    if (over == Network::ip) return ip_link_local || is_link_local_subnet(ip_subnet);
    return over == Network::roce && (link_local || is_link_local_subnet(subnet));
}

bool Nic::is_limited_member() const noexcept {
    constexpr std::uint16_t full_member = 0x8000;
    return !partition_keys.empty() && std::ranges::none_of(partition_keys, [](std::uint16_t key) {
        return (key & full_member) != 0;
    });
}

bool is_link_local_subnet(std::string_view subnet) noexcept {
    return subnet.starts_with("169.254.");
}

bool is_configured_subnet(std::string_view subnet, Network network) noexcept {
    // A snapshot without identifiers calls the default prefix "subnet-N", and any other "prefix-N".
    if (row_of(network).subnets == SubnetKind::gid_prefix)
        return !subnet.empty() && subnet != "fe80:0000:0000:0000" && !subnet.starts_with("subnet-");
    return !subnet.empty() && !is_link_local_subnet(subnet);
}

bool is_nvswitch_manager(const PciIdentity& identity) noexcept {
    // The card's own mark is SW_MNG in its vital product data, which only root may read.
    constexpr std::uint16_t mellanox = 0x15b3;
    constexpr std::uint16_t connectx7 = 0x1021;
    constexpr std::uint16_t b200_baseboard = 0x0087;
    constexpr std::uint16_t b300_baseboard = 0x1113;
    return identity.vendor == mellanox && identity.device == connectx7 &&
           identity.subsystem_vendor == mellanox &&
           (identity.subsystem_device == b200_baseboard ||
            identity.subsystem_device == b300_baseboard);
}

void assume_provider_entries(Nic& nic, const std::string& device) {
    const auto add = [&](Provider provider, const std::string& name) {
        ProviderEntry& entry = nic.provider_entries.emplace_back(ProviderEntry{provider});
        for (const Endpoint endpoint : all_endpoints) {
            entry.domain(endpoint) = usual_domain(provider, endpoint, name);
        }
    };
    if (nic.network != Network::ip) {
        for (const Provider provider : providers_of(nic.network)) add(provider, device);
    }
    if (nic.network == Network::ip || !nic.netdev.empty()) {
        for (const Provider provider : providers_of(Network::ip)) {
            if (is_ip_only(provider)) add(provider, nic.netdev);
        }
    }
}

}  // namespace ft
