#include "topo/model/provider.hpp"

#include <algorithm>

#include "topo/base/text.hpp"

namespace ft {
namespace {

static_assert(std::ranges::all_of(provider_rows,
                                  [](const ProviderRow& row) {
                                      return &row_of(row.provider) == &row;
                                  }),
              "the rows must be in the order of Provider");

constexpr std::size_t network_count = network_rows.size();

/// In the order of Network.
constexpr std::array<int, network_count> ranks_of(const ProviderRow& row) {
    const auto& [efa, slingshot, omnipath, infiniband, roce, ip] = row.ranks;
    return {efa, slingshot, omnipath, infiniband, roce, ip};
}

struct RankedProviders {
    std::array<Provider, provider_rows.size()> providers{};
    std::size_t count = 0;
};

constexpr auto providers_by_network = [] {
    std::array<RankedProviders, network_count> lists{};
    for (std::size_t network = 0; network < network_count; ++network) {
        RankedProviders& list = lists[network];
        for (int rank = 1; rank <= static_cast<int>(provider_rows.size()); ++rank) {
            for (const ProviderRow& row : provider_rows) {
                if (ranks_of(row)[network] == rank) list.providers[list.count++] = row.provider;
            }
        }
    }
    return lists;
}();

/// By Provider.
constexpr auto sole_networks = [] {
    std::array<std::optional<Network>, provider_rows.size()> networks{};
    std::ranges::transform(
        provider_rows, networks.begin(), [](const ProviderRow& row) -> std::optional<Network> {
            const auto ranks = ranks_of(row);
            const auto drives = [](int rank) { return rank != 0; };
            if (std::ranges::count_if(ranks, drives) != 1) return std::nullopt;
            return static_cast<Network>(std::ranges::find_if(ranks, drives) - ranks.begin());
        });
    return networks;
}();

}  // namespace

const char* name_of(Provider provider) noexcept { return row_of(provider).name; }

const char* name_of(Endpoint endpoint) noexcept {
    constexpr std::array names{"msg", "rdm", "dgram"};
    return names[static_cast<std::size_t>(endpoint)];
}

std::optional<Provider> provider_named(std::string_view name) {
    const std::string wanted = lower(name);
    for (const ProviderRow& row : provider_rows) {
        if (wanted == row.name) return row.provider;
    }
    return std::nullopt;
}

std::optional<Provider> core_of_stack(const char* stack) {
    const std::string_view names = stack != nullptr ? stack : "";
    return provider_named(names.substr(0, names.find(';')));
}

std::span<const Provider> providers_of(Network network) noexcept {
    const RankedProviders& list = providers_by_network[static_cast<std::size_t>(network)];
    return {list.providers.data(), list.count};
}

std::optional<Network> sole_network_of(Provider provider) noexcept {
    return sole_networks[static_cast<std::size_t>(provider)];
}

bool is_ip_only(Provider provider) noexcept { return sole_network_of(provider) == Network::ip; }
bool takes_rxm(Provider provider) noexcept { return row_of(provider).takes_rxm; }

std::string usual_domain(Provider provider, Endpoint endpoint, std::string_view device) {
    const char* const suffix =
        row_of(provider).domains.suffixes[static_cast<std::size_t>(endpoint)];
    return suffix == nullptr || device.empty() ? std::string() : std::string(device) + suffix;
}

std::string_view device_of_domain(Provider provider, std::string_view domain) noexcept {
    const DomainNames& names = row_of(provider).domains;
    const auto& [msg, rdm, dgram] = names.suffixes;
    for (const char* const suffix : {msg, rdm, dgram, names.other_suffix}) {
        if (suffix != nullptr && *suffix != '\0' && domain.ends_with(suffix)) {
            return domain.substr(0, domain.size() - std::string_view(suffix).size());
        }
    }
    return domain;
}

std::optional<unsigned> unit_number(Provider provider, std::string_view name) {
    const DomainNames& names = row_of(provider).domains;
    for (const char* const prefix : {names.unit_prefix, names.other_unit_prefix}) {
        if (prefix != nullptr && name.starts_with(prefix))
            return parse_integer<unsigned>(name.substr(std::string_view(prefix).size()));
    }
    return std::nullopt;
}

}  // namespace ft
