// One buffer on several rails: registering it, and keeping track of who holds what as rails come
// and go. The caller owns the regions.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/transfer/pool_layout.hpp"
#include "core/transfer/rail_domains.hpp"

namespace ft {

/// The values of enum fabtopo_cut.
enum class Cut { never, at_limits, by_numa };

struct PoolOptions {
    MrOptions mr{};
    Cut cut = Cut::never;
    std::size_t max_region_length = unlimited_bytes;
    bool best_effort = false;
    bool closest = false;  ///< Under Cut::by_numa: a node's closest NICs, and not its share.
    bool own_set = false;  ///< Under Cut::by_numa: only NICs of the given set may be used.
};

struct RailRegions {
    RailDomain domain;
    std::vector<Region> regions;  ///< By offset.
};

struct RailFailure {
    NicId nic;
    int code;  ///< Positive.
    std::string message;
};

class BufferPool {
public:
    /// The topology must outlive it.
    BufferPool(const Topology& topology, const Range& range, const PoolOptions& options);

    /// Every byte gets a region, or it throws an Error. Only with `best_effort` may rails fail;
    /// those are appended to `failures`.
    std::vector<RailRegions> register_on_rails(std::span<const NicId> rails,
                                               const DomainList& domains,
                                               std::vector<RailFailure>& failures);

    /// Gives the new regions, which are none if the NIC has all that it can hold. Throws an Error,
    /// and then nothing has changed. The NIC has `own_regions` so far, and `taker` is another one
    /// that has some.
    RailRegions add(const RailDomain& domain, std::size_t own_regions, std::optional<NicId> taker);
    /// Takes note that the NIC's regions are closed.
    void drop(NicId nic) { layout_.drop(nic); }

private:
    [[nodiscard]] std::vector<PoolPart> parts_for(std::span<const NicId> rails) const;
    /// Lowers the layout's room for each NIC, if that one has a limit on pages.
    void respect_page_limit(NicId nic);
    /// Registers the layout's parts. A rail that fails leaves the layout.
    std::vector<RailRegions> register_layout(std::span<const RailDomain> domains,
                                             std::vector<RailFailure>& failures);
    RailRegions register_rail(Registrar& registrar, const RailDomain& domain,
                              std::span<const Extent> extents,
                              std::span<const Target> others) const;
    /// A clause for the message of a failure, if a limit may be behind it. Otherwise empty.
    [[nodiscard]] std::string limit_advice(NicId nic, std::span<const Extent> regions,
                                           int code) const;

    const Topology& topology_;
    Range range_;
    PoolOptions options_;
    PoolLayout layout_;  // only register_on_rails() makes parts; without any, a NIC gets every byte
};

}  // namespace ft
