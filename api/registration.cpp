#include "api/registration.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "api/handle.hpp"

fabtopo_registration::fabtopo_registration(const fabtopo& handle, const ft::Range& range,
                                           const ft::PoolOptions& options)
    : topology(handle), pool(handle.topology, range, options), by_nic_(handle.nics.size() + 1) {}

std::size_t fabtopo_registration::place_of(const fabtopo_nic* nic) const noexcept {
    return nic != nullptr ? nic->id : by_nic_.size() - 1;
}

fabtopo_registration::Rail& fabtopo_registration::rail_for(const fabtopo_nic* nic,
                                                           const std::vector<ft::Region>& regions) {
    const auto is_same = [&](const fabtopo_region& dropped, const ft::Region& region) {
        return dropped.nic == nic && ft::Extent{dropped.offset, dropped.length} == region.extent;
    };
    for (Rail& rail : rails_) {
        if (rail.owned.empty() && std::ranges::equal(rail.regions, regions, is_same)) return rail;
    }
    std::vector<fabtopo_region> published;
    for (const ft::Region& region : regions) {
        published.push_back(
            {nullptr, 0, nic, FABTOPO_WAY_PLAIN, 0, region.extent.offset, region.extent.length});
    }
    Rail& made = rails_.emplace_back();
    made.regions = std::move(published);
    return made;
}

void fabtopo_registration::keep(ft::RailRegions rail) {
    const fabtopo_nic* const nic = rail.domain.nic ? &topology.nics[*rail.domain.nic] : nullptr;
    listed_.reserve(listed_.size() + rail.regions.size());
    Rail& kept = rail_for(nic, rail.regions);
    // Nothing throws from here on.
    kept.owned = std::move(rail.regions);
    kept.earlier = by_nic_[place_of(nic)].load();
    for (std::size_t at = 0; at < kept.owned.size(); ++at) {
        fabtopo_region& region = kept.regions[at];
        region.mr = kept.owned[at].mr.get();
        region.domain = rail.domain.index;
        region.way = static_cast<fabtopo_way>(kept.owned[at].way);
        region.remote_address = kept.owned[at].remote_address;
        listed_.push_back(&region);
    }
    failures_.remove_if([&](const Failure& failure) { return failure.published.nic == nic; });
    by_nic_[place_of(nic)].store(&kept, std::memory_order_release);
}

void fabtopo_registration::keep(const ft::RailFailure& failure) {
    const fabtopo_nic* const nic = &topology.nics[failure.nic];
    failures_.remove_if([&](const Failure& earlier) { return earlier.published.nic == nic; });
    Failure& kept = failures_.emplace_back(Failure{{nic, nullptr, -failure.code}, failure.message});
    kept.published.message = kept.message.c_str();
}

const fabtopo_region* fabtopo_registration::find(const fabtopo_nic* nic,
                                                 std::size_t offset) const noexcept {
    if (nic != nullptr && !topology.owns(nic)) return nullptr;
    for (const Rail* rail = by_nic_[place_of(nic)].load(std::memory_order_acquire); rail != nullptr;
         rail = rail->earlier) {
        const auto after =
            std::ranges::upper_bound(rail->regions, offset, {}, &fabtopo_region::offset);
        if (after == rail->regions.begin()) continue;
        const fabtopo_region& region = *std::prev(after);
        if (offset - region.offset < region.length) return &region;
    }
    return nullptr;
}

bool fabtopo_registration::is_half_dropped(const fabtopo_nic* nic) const noexcept {
    return by_nic_[place_of(nic)] == nullptr && has_regions_on(nic);
}

bool fabtopo_registration::has_regions_on(const fabtopo_nic* nic) const noexcept {
    return std::ranges::find(listed_, nic, &fabtopo_region::nic) != listed_.end();
}

const fabtopo_failure* fabtopo_registration::failure_at(std::size_t index) const noexcept {
    if (index >= failures_.size()) return nullptr;
    return &std::next(failures_.begin(), static_cast<std::ptrdiff_t>(index))->published;
}

int fabtopo_registration::close(std::optional<const fabtopo_nic*> only) noexcept {
    for (std::atomic<const Rail*>& place : by_nic_) {
        const Rail* const rail = place;
        if (rail != nullptr && (!only || rail->regions.front().nic == *only)) place = nullptr;
    }
    int failure = 0;
    for (Rail& rail : rails_) {
        if (only && rail.regions.front().nic != *only) continue;
        bool is_closed = true;
        for (std::size_t at = 0; at < rail.owned.size(); ++at) {
            if (const int status = rail.owned[at].close()) {
                failure = status;
                is_closed = false;
            } else {
                rail.regions[at].mr = nullptr;
            }
        }
        if (is_closed) rail.owned.clear();
    }
    std::erase_if(listed_, [](const fabtopo_region* region) { return region->mr == nullptr; });
    return failure;
}
