// What differs between libfabric's core providers. A new provider is an enumerator and a row here.
// How each registers memory is in registration_table.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "topo/model/network.hpp"

namespace ft {

enum class Provider { efa, cxi, opx, verbs, psm3, tcp, sockets };

enum class Endpoint { msg, rdm, dgram };
inline constexpr std::array all_endpoints{Endpoint::msg, Endpoint::rdm, Endpoint::dgram};

/// A provider's place among those that drive a network: 1 is the preferred one, and 0 means that it
/// does not drive that network.
struct NetworkRanks {
    int efa = 0;
    int slingshot = 0;
    int omnipath = 0;
    int infiniband = 0;
    int roce = 0;
    int ip = 0;
};

/// How a provider names the domains of a device.
struct DomainNames {
    /// What follows the device's name, by Endpoint; null where there is no such endpoint.
    std::array<const char*, all_endpoints.size()> suffixes;
    /// A further domain of the same device, which we never hand out first.
    const char* other_suffix = nullptr;
    /// Where the provider numbers its devices: what comes before the number in the kernel's name,
    /// and in the domain names of some versions of libfabric.
    const char* unit_prefix = nullptr;
    const char* other_unit_prefix = nullptr;
    /// Set where a domain stands for one address of a device, so that only fi_info::nic names the
    /// device. It is the start of the one domain that stands for no device.
    const char* any_device_prefix = nullptr;
};

/// How a provider reads the variable that selects its NICs.
enum class SelectorSyntax { names, first_name, substrings, unit_number, prefixes, glob };

struct NicSelector {
    const char* variable;
    SelectorSyntax syntax;
    /// The provider ignores the domain's name, and reads the variable as an endpoint is enabled.
    bool decides_at_enable = false;
};

/// A variable and its value.
struct VariableValue {
    const char* variable = nullptr;
    const char* value = nullptr;
};

struct ProviderRow {
    Provider provider;
    const char* name;
    NetworkRanks ranks;
    DomainNames domains;
    NicSelector selector;
    bool takes_rxm = false;  ///< Whether ofi_rxm runs on top of it.
    /// Makes transfers within one host pass through the NIC, and not through shared memory.
    VariableValue use_nic_within_host{};
};

inline constexpr std::array provider_rows = std::to_array<ProviderRow>({
    {.provider = Provider::efa,
     .name = "efa",
     .ranks = {.efa = 1},
     .domains = {{nullptr, "-rdm", "-dgrm"}},
     .selector = {"FI_EFA_IFACE", SelectorSyntax::names},
     .use_nic_within_host = {"FI_EFA_ENABLE_SHM_TRANSFER", "0"}},
    {.provider = Provider::cxi,
     .name = "cxi",
     .ranks = {.slingshot = 1},
     .domains = {{nullptr, "", nullptr}},
     .selector = {"FI_CXI_DEVICE_NAME", SelectorSyntax::substrings}},
    // From libfabric 1.18 until 2.x, opx calls the unit hfi1_N "ibN".
    {.provider = Provider::opx,
     .name = "opx",
     .ranks = {.omnipath = 1},
     .domains = {.suffixes = {nullptr, "", nullptr},
                 .unit_prefix = "hfi1_",
                 .other_unit_prefix = "ib"},
     .selector = {.variable = "FI_OPX_HFI_SELECT",
                  .syntax = SelectorSyntax::unit_number,
                  .decides_at_enable = true},
     .use_nic_within_host = {"FI_OPX_SHM_ENABLE", "0"}},
    {.provider = Provider::verbs,
     .name = "verbs",
     .ranks = {.omnipath = 3, .infiniband = 1, .roce = 1},
     .domains = {.suffixes = {"", "", "-dgram"}, .other_suffix = "-xrc"},
     .selector = {"FI_VERBS_DEVICE_NAME", SelectorSyntax::prefixes},
     .takes_rxm = true},
    {.provider = Provider::psm3,
     .name = "psm3",
     .ranks = {.omnipath = 2, .infiniband = 2, .roce = 2, .ip = 3},
     .domains = {.suffixes = {nullptr, "", ""}, .any_device_prefix = "autoselect"},
     .selector = {"PSM3_NIC", SelectorSyntax::glob},
     .use_nic_within_host = {"PSM3_DEVICES", "self,nic"}},
    {.provider = Provider::tcp,
     .name = "tcp",
     .ranks = {.ip = 1},
     .domains = {{"", "", nullptr}},
     .selector = {"FI_TCP_IFACE", SelectorSyntax::first_name},
     .takes_rxm = true},
    {.provider = Provider::sockets,
     .name = "sockets",
     .ranks = {.ip = 2},
     .domains = {{"", "", ""}},
     .selector = {"FI_SOCKETS_IFACE", SelectorSyntax::first_name}},
});

constexpr const ProviderRow& row_of(Provider provider) noexcept {
    return provider_rows[static_cast<std::size_t>(provider)];
}

/// One member of every row.
template <typename Value>
constexpr auto provider_column(Value ProviderRow::*member) {
    std::array<Value, provider_rows.size()> column{};
    for (std::size_t index = 0; index < column.size(); ++index)
        column[index] = provider_rows[index].*member;
    return column;
}

inline constexpr std::array all_providers = provider_column(&ProviderRow::provider);

const char* name_of(Provider provider) noexcept;
const char* name_of(Endpoint endpoint) noexcept;

std::optional<Provider> provider_named(std::string_view name);

/// The provider at the bottom of a stack such as "verbs;ofi_rxm". `stack` may be null.
std::optional<Provider> core_of_stack(const char* stack);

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

/// The number in the name of a device or domain, where the provider numbers its devices: 1 for
/// opx's "hfi1_1".
std::optional<unsigned> unit_number(Provider provider, std::string_view name);

}  // namespace ft
