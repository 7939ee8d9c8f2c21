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

const Offer* Nic::offer(Provider provider) const noexcept {
    const auto found = std::ranges::find(offers, provider, &Offer::provider);
    return found == offers.end() ? nullptr : &*found;
}

bool Nic::reachable(Network over, Provider provider) const noexcept {
    if (offer(provider) == nullptr) return false;
    if (is_ip_only(provider) && network != Network::ip) return over == Network::ip;
    return over == network && fault.empty();
}

void assume_offers(Nic& nic, const std::string& device) {
    const auto add = [&](Provider provider, const std::string& name) {
        Offer& offer = nic.offers.emplace_back(Offer{provider});
        for (const Endpoint endpoint : all_endpoints) {
            offer.domain(endpoint) = usual_domain(provider, endpoint, name);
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
