// The regions of one registration, in the structs that callers hold pointers to.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include <fabtopo/memory.h>

#include "core/transfer/pool.hpp"

namespace ft {

/// Owns the regions. find() may run on any number of threads while one other thread makes any call
/// but the destructor. Where a NIC is optional, nothing stands for a domain that is on no NIC.
class RegionTable {
public:
    /// `nics` are what the regions point to, by NicId. They must outlive it.
    explicit RegionTable(std::span<const fabtopo_nic> nics);

    void add(RailRegions rail);

    /// The region that holds that byte of the buffer. Null if there is none.
    [[nodiscard]] const fabtopo_region* find(std::optional<NicId> nic,
                                             std::size_t offset) const noexcept;
    /// The open ones, in the order in which they were added.
    [[nodiscard]] const std::vector<fabtopo_region*>& all() const noexcept { return listed_; }
    /// Whether libfabric has refused to close some of that NIC's regions.
    [[nodiscard]] bool is_half_closed(NicId nic) const noexcept;

    /// Closes the regions of one NIC, or all. Gives 0, or libfabric's negative code if some stay
    /// open.
    int close(std::optional<NicId> only = std::nullopt) noexcept;

private:
    /// The regions that one call gave to one NIC.
    struct Batch {
        std::vector<fabtopo_region> regions;  ///< By offset. Their NIC and extents never change.
        std::vector<Region> owned;            ///< The same regions. Empty once all are closed.
        std::atomic<const Batch*> earlier = nullptr;  ///< The same NIC's, from an earlier call.
    };

    /// A closed Batch with that NIC and those extents, else a new one.
    Batch& batch_for(const fabtopo_nic* nic, const std::vector<Region>& regions);
    /// The last place is for a domain that is on no NIC.
    [[nodiscard]] std::size_t place_of(std::optional<NicId> nic) const noexcept {
        return nic ? *nic : nics_.size();
    }

    std::span<const fabtopo_nic> nics_;
    // Another thread may still be searching a closed one, so that is never freed, but used again.
    std::list<Batch> batches_;
    std::vector<std::atomic<const Batch*>> by_nic_;
    std::vector<fabtopo_region*> listed_;
};

}  // namespace ft
