// Which provider NIXL's libfabric backend runs on. docs/nixl.md has the reasons.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/topology.hpp"

namespace ft {

/// The providers that the backend may get where the user names none.
enum class NixlProviders {
    stock,  ///< Those that its own topology class chooses from.
    with_verbs,
};

/// Asks for the endpoints that the backend needs. Returns the version to ask fi_getinfo() for.
std::uint32_t set_nixl_hints(fi_info& hints) noexcept;

/// The provider filter that keeps the backend to `providers`, less those that `filter` rules out.
/// Nothing where `filter` should stand: it names providers, or `infos` has none of those that are
/// left. Throws an Error for a bad filter.
std::optional<std::string> nixl_provider_filter(std::string_view filter, const fi_info* infos,
                                                NixlProviders providers);

/// For a plan on IP: logs the RDMA NICs that lie idle and how to use them, unless the user chose
/// IP.
void warn_of_idle_rdma(const Topology& topology);

/// The backend opens a rail by its domain's name alone, and takes libfabric's first entry. This
/// logs it if that entry is not of the plan's provider.
void warn_of_other_provider(const Topology& topology, const fi_info* infos);

}  // namespace ft
