// One buffer's registration: its regions, and the rails that failed, as rails come and go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>

#include <fabtopo/memory.h>

#include "core/transfer/pool.hpp"
#include "core/transfer/region_table.hpp"

namespace ft {

/// Its end closes what regions it still has.
class Registration {
public:
    /// `nics` are what its regions and failures point to, by NicId. They and the topology must
    /// outlive it.
    Registration(const Topology& topology, std::span<const fabtopo_nic> nics, const Range& range,
                 const PoolOptions& options);

    // A new registration takes one of these two calls. Both throw an Error if they fail.
    void register_on_domain(const Target& target);
    void register_on_rails(std::span<const NicId> rails, const DomainList& domains);

    /// Gives the NIC as much of the buffer as it can hold. Throws an Error: EALREADY if it has that
    /// or if its drop is unfinished, else the one that failure_at() then has for it.
    void add(NicId nic, const DomainList& domains);

    // These give 0, or libfabric's negative code if some regions stay open.
    int drop(NicId nic) noexcept;
    int close() noexcept { return regions_.close(); }

    [[nodiscard]] const RegionTable& regions() const noexcept { return regions_; }
    /// A NIC has at most one, its latest. Null past the last.
    [[nodiscard]] const fabtopo_failure* failure_at(std::size_t index) const noexcept;

private:
    struct Failure {
        fabtopo_failure published;
        std::string message;
    };

    void note_failure(const RailFailure& failure);
    void forget_failure(NicId nic);

    const Topology& topology_;
    std::span<const fabtopo_nic> nics_;
    BufferPool pool_;
    RegionTable regions_;
    std::list<Failure> failures_;
};

/// One region of `range`, as the caller's own `request` and `flags` describe it. Throws an Error.
Region register_as_requested(const Topology& topology, const Range& range, const Target& target,
                             const fi_mr_attr& request, std::uint64_t flags);

}  // namespace ft
