#include "topo/model/network.hpp"

#include <algorithm>
#include <cstddef>

#include "topo/base/text.hpp"

namespace ft {
namespace {

struct NetworkRow {
    const char* name;
    const char* title;
    std::span<const Provider> providers;
};

constexpr std::array efa_providers{Provider::efa};
constexpr std::array slingshot_providers{Provider::cxi};
constexpr std::array omnipath_providers{Provider::opx, Provider::psm3, Provider::verbs};
constexpr std::array verbs_providers{Provider::verbs, Provider::psm3};
constexpr std::array ip_providers{Provider::tcp, Provider::sockets, Provider::psm3};

// In the order of Network.
constexpr std::array network_rows = std::to_array<NetworkRow>({
    {"efa", "EFA", efa_providers},
    {"slingshot", "Slingshot", slingshot_providers},
    {"omnipath", "Omni-Path", omnipath_providers},
    {"infiniband", "InfiniBand", verbs_providers},
    {"roce", "RoCE", verbs_providers},
    {"ip", "IP", ip_providers},
});

struct ProviderRow {
    const char* name;
    std::optional<Network> sole_network;
    bool takes_rxm;
    /// What follows the device's name in its domain's, by Endpoint; null where there is no such
    /// endpoint.
    std::array<const char*, 3> suffixes;
    /// A further domain of the same device, which we never hand out first.
    const char* other_suffix;
};

// In the order of Provider.
constexpr std::array provider_rows = std::to_array<ProviderRow>({
    {"efa", Network::efa, false, {nullptr, "-rdm", "-dgrm"}, nullptr},
    {"cxi", Network::slingshot, false, {nullptr, "", nullptr}, nullptr},
    {"opx", Network::omnipath, false, {nullptr, "", nullptr}, nullptr},
    {"verbs", std::nullopt, true, {"", "", "-dgram"}, "-xrc"},
    {"psm3", std::nullopt, false, {nullptr, "", ""}, nullptr},
    {"tcp", Network::ip, true, {"", "", nullptr}, nullptr},
    {"sockets", Network::ip, false, {"", "", ""}, nullptr},
});

const NetworkRow& row(Network network) noexcept {
    return network_rows[static_cast<std::size_t>(network)];
}
const ProviderRow& row(Provider provider) noexcept {
    return provider_rows[static_cast<std::size_t>(provider)];
}

}  // namespace

const char* name_of(Network network) noexcept { return row(network).name; }
const char* name_of(Provider provider) noexcept { return row(provider).name; }
const char* title_of(Network network) noexcept { return row(network).title; }

const char* name_of(Endpoint endpoint) noexcept {
    constexpr std::array names{"msg", "rdm", "dgram"};
    return names[static_cast<std::size_t>(endpoint)];
}

std::optional<Provider> provider_named(std::string_view name) {
    const std::string wanted = lower(name);
    for (const Provider provider : all_providers) {
        if (wanted == name_of(provider)) return provider;
    }
    return std::nullopt;
}

std::span<const Provider> providers_of(Network network) noexcept { return row(network).providers; }
std::optional<Network> sole_network_of(Provider provider) noexcept {
    return row(provider).sole_network;
}
bool is_ip_only(Provider provider) noexcept { return row(provider).sole_network == Network::ip; }
bool takes_rxm(Provider provider) noexcept { return row(provider).takes_rxm; }

std::string usual_domain(Provider provider, Endpoint endpoint, std::string_view device) {
    const char* const suffix = row(provider).suffixes[static_cast<std::size_t>(endpoint)];
    return suffix == nullptr || device.empty() ? std::string() : std::string(device) + suffix;
}

std::string_view device_of_domain(Provider provider, std::string_view domain) noexcept {
    const auto& [msg, rdm, dgram] = row(provider).suffixes;
    for (const char* const suffix : {msg, rdm, dgram, row(provider).other_suffix}) {
        if (suffix != nullptr && *suffix != '\0' && domain.ends_with(suffix)) {
            return domain.substr(0, domain.size() - std::string_view(suffix).size());
        }
    }
    return domain;
}

}  // namespace ft
