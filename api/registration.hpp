// What a `struct fabtopo_registration*` of the C API points to.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include <fabtopo/memory.h>

#include "core/transfer/pool.hpp"

/// Owns the regions. find() may run on any number of threads while one other thread makes any call
/// but the destructor.
struct fabtopo_registration {
    fabtopo_registration(const fabtopo& handle, const ft::Range& range,
                         const ft::PoolOptions& options);

    void keep(ft::RailRegions rail);
    /// It takes the place of that NIC's earlier failure.
    void keep(const ft::RailFailure& failure);

    [[nodiscard]] const fabtopo_region* find(const fabtopo_nic* nic,
                                             std::size_t offset) const noexcept;
    /// Whether libfabric has refused to close some of that NIC's regions.
    [[nodiscard]] bool is_half_dropped(const fabtopo_nic* nic) const noexcept;
    [[nodiscard]] const std::vector<fabtopo_region*>& regions() const noexcept { return listed_; }
    [[nodiscard]] const fabtopo_failure* failure_at(std::size_t index) const noexcept;

    /// Closes the regions of one NIC, or all. Gives 0, or libfabric's code if some stay open.
    int close(std::optional<const fabtopo_nic*> only = std::nullopt) noexcept;

    const fabtopo& topology;
    ft::BufferPool pool;

private:
    /// The regions that one call gave to one NIC.
    struct Rail {
        std::vector<fabtopo_region> regions;  ///< By offset. Their NIC and extents never change.
        std::vector<ft::Region> owned;        ///< The same regions. Empty once all are closed.
        std::atomic<const Rail*> earlier = nullptr;  ///< The same NIC's, from an earlier call.
    };
    struct Failure {
        fabtopo_failure published;
        std::string message;
    };

    /// A dropped Rail with that NIC and those extents, else a new one.
    Rail& rail_for(const fabtopo_nic* nic, const std::vector<ft::Region>& regions);
    [[nodiscard]] bool has_regions_on(const fabtopo_nic* nic) const noexcept;
    /// The last place is for a domain that is on no NIC.
    [[nodiscard]] std::size_t place_of(const fabtopo_nic* nic) const noexcept;

    // Another thread may still be searching a dropped one, so that is never freed, but used again.
    std::list<Rail> rails_;
    std::vector<std::atomic<const Rail*>> by_nic_;
    std::vector<fabtopo_region*> listed_;
    std::list<Failure> failures_;
};
