#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ft {

/// NICs of different networks cannot talk to each other. The order breaks ties between fabrics.
enum class Network { efa, slingshot, omnipath, infiniband, roce, ip };
inline constexpr std::array rdma_networks{Network::efa, Network::slingshot, Network::omnipath,
                                          Network::infiniband, Network::roce};

/// libfabric's core providers.
enum class Provider { efa, cxi, opx, verbs, psm3, tcp, sockets };
inline constexpr std::array all_providers{Provider::efa,    Provider::cxi,  Provider::opx,
                                          Provider::verbs,  Provider::psm3, Provider::tcp,
                                          Provider::sockets};

enum class Endpoint { msg, rdm, dgram };
inline constexpr std::array all_endpoints{Endpoint::msg, Endpoint::rdm, Endpoint::dgram};

const char* name_of(Network network) noexcept;
const char* name_of(Provider provider) noexcept;
const char* name_of(Endpoint endpoint) noexcept;

/// The network's name in a sentence: "InfiniBand".
const char* title_of(Network network) noexcept;

std::optional<Provider> provider_named(std::string_view name);

/// The providers that can drive a network, the preferred one first.
std::span<const Provider> providers_of(Network network) noexcept;

/// The one network that a provider is made for, if there is only one.
std::optional<Network> sole_network_of(Provider provider) noexcept;

/// Whether the provider's domains are IP interfaces, even on an RDMA NIC.
bool is_ip_only(Provider provider) noexcept;

/// Whether ofi_rxm runs on top of it.
bool takes_rxm(Provider provider) noexcept;

/// The domain that `provider` would name for a device; empty if it has none for that endpoint.
std::string usual_domain(Provider provider, Endpoint endpoint, std::string_view device);

/// The device behind a domain name: "rdmap79s0" for "rdmap79s0-rdm".
std::string_view device_of_domain(Provider provider, std::string_view domain) noexcept;

}  // namespace ft
