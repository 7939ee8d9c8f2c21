#include "core/transfer/region_table.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace ft {

static_assert(static_cast<int>(Way::staged) == FABTOPO_WAY_STAGED);

RegionTable::RegionTable(std::span<const fabtopo_nic> nics)
    : nics_(nics), by_nic_(nics.size() + 1) {}

RegionTable::Batch& RegionTable::batch_for(const fabtopo_nic* nic,
                                           const std::vector<Region>& regions) {
    const auto is_same = [&](const fabtopo_region& closed, const Region& region) {
        return closed.nic == nic && Extent{closed.offset, closed.length} == region.extent;
    };
    for (Batch& batch : batches_) {
        if (batch.owned.empty() && std::ranges::equal(batch.regions, regions, is_same))
            return batch;
    }
    std::vector<fabtopo_region> published;
    published.reserve(regions.size());
    for (const Region& region : regions) {
        published.push_back(
            {nullptr, 0, nic, FABTOPO_WAY_PLAIN, 0, region.extent.offset, region.extent.length});
    }
    Batch& made = batches_.emplace_back();
    made.regions = std::move(published);
    return made;
}

void RegionTable::add(RailRegions rail) {
    const std::optional<NicId> nic = rail.domain.nic;
    listed_.reserve(listed_.size() + rail.regions.size());
    Batch& batch = batch_for(nic ? &nics_[*nic] : nullptr, rail.regions);
    // Nothing throws from here on.
    batch.owned = std::move(rail.regions);
    batch.earlier.store(by_nic_[place_of(nic)].load(), std::memory_order_release);
    for (std::size_t at = 0; at < batch.owned.size(); ++at) {
        fabtopo_region& region = batch.regions[at];
        region.mr = batch.owned[at].mr.get();
        region.domain = rail.domain.index;
        region.way = static_cast<fabtopo_way>(batch.owned[at].way);
        region.remote_address = batch.owned[at].remote_address;
        listed_.push_back(&region);
    }
    by_nic_[place_of(nic)].store(&batch, std::memory_order_release);
}

const fabtopo_region* RegionTable::find(std::optional<NicId> nic,
                                        std::size_t offset) const noexcept {
    for (const Batch* batch = by_nic_[place_of(nic)].load(std::memory_order_acquire);
         batch != nullptr; batch = batch->earlier) {
        const auto after =
            std::ranges::upper_bound(batch->regions, offset, {}, &fabtopo_region::offset);
        if (after == batch->regions.begin()) continue;
        const fabtopo_region& region = *std::prev(after);
        if (offset - region.offset < region.length) return &region;
    }
    return nullptr;
}

bool RegionTable::is_half_closed(NicId nic) const noexcept {
    return by_nic_[nic] == nullptr &&
           std::ranges::find(listed_, &nics_[nic], &fabtopo_region::nic) != listed_.end();
}

int RegionTable::close(std::optional<NicId> only) noexcept {
    for (std::size_t place = 0; place < by_nic_.size(); ++place) {
        if (!only || place == *only) by_nic_[place].store(nullptr, std::memory_order_release);
    }
    int failure = 0;
    for (Batch& batch : batches_) {
        if (only && batch.regions.front().nic != &nics_[*only]) continue;
        bool is_closed = true;
        for (std::size_t at = 0; at < batch.owned.size(); ++at) {
            if (const int status = batch.owned[at].close()) {
                failure = status;
                is_closed = false;
            } else {
                batch.regions[at].mr = nullptr;
            }
        }
        if (is_closed) batch.owned.clear();
    }
    std::erase_if(listed_, [](const fabtopo_region* region) { return region->mr == nullptr; });
    return failure;
}

}  // namespace ft
