// Chooses how a range is registered, from its kind and the provider's row in the registration
// table.
#pragma once

#include <cstdint>
#include <string>

#include "hmem/classify.hpp"
#include "hmem/region.hpp"

namespace ft {

enum class DmabufPolicy { automatic, always, never };

/// What FABTOPO_DMABUF says for that memory. Throws an Error for a word that is no policy.
DmabufPolicy dmabuf_policy_setting(HmemIface iface);

struct MrOptions {
    std::uint64_t access = 0;  ///< 0 takes all that the domain's capabilities allow.
    std::uint64_t key = 0;     ///< 0 takes any that is free.
    std::uint64_t flags = 0;
    void* context = nullptr;
    DmabufPolicy dmabuf = DmabufPolicy::automatic;
    /// A program's own request, which takes the place of `access`, `key` and `context`. It reaches
    /// the provider with the interface and the device filled in, and the program binds the region.
    /// The provider may keep that region in its cache.
    const fi_mr_attr* request = nullptr;
    bool may_stay_unbound = false;  ///< For a trial: FI_MR_ENDPOINT does not demand an endpoint.
};

/// The order in which the two ways are tried.
enum class WayOrder { address_only, address_first, dmabuf_first, dmabuf_only };

struct Ways {
    WayOrder order = WayOrder::address_only;
    /// A try by address makes the provider export a dma-buf itself, which does harm if that fails.
    bool address_makes_provider_export = false;
    /// How a region that is given by address is kept from outliving its close in the provider's
    /// cache: by a flag, or by emptying the cache afterwards.
    bool bypasses_cache = false;
    bool empties_cache = false;
};

Ways choose_ways(const Range& range, const MrOptions& options, const Target& target);

/// Why no dma-buf of the range can be given to that domain. Empty if one may be.
std::string dmabuf_obstacle(const Range& range, const MrOptions& options, const fi_info& info);

}  // namespace ft
