#include "core/transfer/nixl_providers.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <vector>

#include <rdma/fabric.h>

#include "topo/base/text.hpp"
#include "topo/plan/filter.hpp"

namespace ft {
namespace {

constexpr std::array stock_nixl_providers{Provider::cxi, Provider::efa, Provider::tcp,
                                          Provider::sockets};

bool is_stock(Provider provider) {
    return std::ranges::find(stock_nixl_providers, provider) != stock_nixl_providers.end();
}

std::optional<Provider> core_provider_of(const fi_info& info) {
    return info.fabric_attr != nullptr ? core_of_stack(info.fabric_attr->prov_name) : std::nullopt;
}

bool lists_provider(const fi_info* infos, Provider provider) {
    for (const fi_info* info = infos; info != nullptr; info = info->next) {
        if (core_provider_of(*info) == provider) return true;
    }
    return false;
}

/// The NICs that the plan would use if it might choose verbs, and would do so.
std::vector<std::string> rails_under_verbs(const Topology& topology) {
    const Filters filters{.provider = ProviderChoice(topology.filters.provider.text() + ",verbs"),
                          .include = topology.filters.include,
                          .exclude = topology.filters.exclude};
    const Plan plan = make_plan(topology.machine, filters);
    std::vector<std::string> names;
    if (!plan.fabric || plan.fabric->provider != Provider::verbs) return names;
    for (const NicId id : plan.usable_nics()) names.push_back(label_of(topology.machine, plan, id));
    return names;
}

/// The InfiniBand and RoCE ports that libfabric left out, but for those down or filtered out.
std::vector<std::string> ports_without_verbs(const Topology& topology) {
    std::vector<std::string> names;
    for (NicId id = 0; id < topology.machine.nics.size(); ++id) {
        const Nic& nic = topology.machine.nics[id];
        if ((nic.network == Network::infiniband || nic.network == Network::roce) &&
            nic.state != PortState::down && !nic.is_for_management() &&
            nic.entry_of(Provider::verbs) == nullptr && topology.filters.includes(nic, id) &&
            !topology.filters.exclude.match(nic, id))
            names.push_back(topology.label(id));
    }
    return names;
}

}  // namespace

std::uint32_t set_nixl_hints(fi_info& hints) noexcept {
    hints.caps = FI_MSG | FI_RMA | FI_LOCAL_COMM | FI_REMOTE_COMM;
    hints.mode = FI_CONTEXT;
    hints.ep_attr->type = FI_EP_RDM;
    hints.domain_attr->mr_mode = ~3;  // all but the two obsolete bits, which exclude the rest
    // ofi_rxd is all that verbs has for a NIC without an IP address, and it takes fewer receives
    // than the backend posts as it starts. fi_freeinfo() frees the name.
    if (hints.fabric_attr != nullptr && hints.fabric_attr->prov_name == nullptr)
        hints.fabric_attr->prov_name = strdup("^ofi_rxd");
    return FI_VERSION(1, 18);
}

std::optional<std::string> nixl_provider_filter(std::string_view filter, const fi_info* infos,
                                                NixlProviders providers) {
    const ProviderChoice choice(filter);
    if (!choice.text().empty() && !choice.text().starts_with('^')) return std::nullopt;
    std::vector<std::string> kept;
    std::vector<std::string> dropped;
    bool any_listed = false;
    for (const Provider provider : all_providers) {
        const bool is_added = provider == Provider::verbs && providers == NixlProviders::with_verbs;
        const bool keeps = choice.allows(provider) && (is_stock(provider) || is_added);
        (keeps ? kept : dropped).emplace_back(name_of(provider));
        any_listed = any_listed || (keeps && lists_provider(infos, provider));
    }
    if (!any_listed) return std::nullopt;
    // Both forms allow the same. The second tells warn_of_idle_rdma() that the user refused verbs.
    return choice.allows(Provider::verbs) ? join(kept, ",") : "^" + join(dropped, ",");
}

void warn_of_idle_rdma(const Topology& topology) {
    const ProviderChoice& choice = topology.filters.provider;
    const auto allows_rdma = [&](Provider next) {
        return choice.allows(next) && !is_ip_only(next);
    };
    // A user who rules out verbs, or names only providers for IP, wants IP.
    if (choice.text().starts_with('^') || std::ranges::none_of(stock_nixl_providers, allows_rdma))
        return;
    const auto warn = [&](const std::vector<std::string>& idle, std::string_view remedy) {
        if (idle.empty()) return;
        topology.log.write(
            LogLevel::warn,
            "NIXL uses {0} and host memory only, so the RDMA NICs lie idle: {1}. {2}. "
            "FABTOPO_PROVIDER={0} ends this warning",
            name_of(topology.plan.fabric->provider), join(idle, " "), remedy);
    };
    if (const auto idle = rails_under_verbs(topology); !idle.empty()) {
        warn(idle,
             "To use them, derive nixlLibfabricTopology from fabtopo_cxx::NixlRdmaTopology, or set "
             "FABTOPO_PROVIDER=verbs, on all peers at once");
    } else {
        warn(ports_without_verbs(topology),
             "libfabric does not offer them through verbs;ofi_rxm, which needs an IP address on "
             "each, and an FI_PROVIDER that allows it");
    }
}

void warn_of_other_provider(const Topology& topology, const fi_info* infos) {
    std::set<std::string_view> domains;
    for (const NicId id : topology.plan.usable_nics()) {
        if (const char* const domain = topology.domain(id, Endpoint::rdm)) domains.insert(domain);
    }
    const Provider planned = topology.plan.fabric->provider;
    for (const fi_info* info = infos; info != nullptr; info = info->next) {
        if (info->domain_attr == nullptr || info->domain_attr->name == nullptr ||
            domains.erase(info->domain_attr->name) == 0)
            continue;
        const auto first = core_provider_of(*info);
        if (!first || *first == planned) continue;
        topology.log.write(LogLevel::warn,
                           "libfabric lists {0} under {1} first, so NIXL may open it with {1} and "
                           "not {2}; set FI_PROVIDER=^{1}",
                           info->domain_attr->name, name_of(*first), name_of(planned));
        return;
    }
}

}  // namespace ft
