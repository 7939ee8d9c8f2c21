#include "core/transfer/pool_layout.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace ft {
namespace {

/// The last border between pages in (from, to], or `to` if there is none.
std::size_t page_border(const PoolLayout& layout, std::size_t from, std::size_t to) {
    const std::size_t beyond = (layout.address + to) % layout.page_size;
    return beyond < to - from ? to - beyond : to;
}

bool lists_nic(const std::vector<NicId>& nics, NicId nic) {
    return std::ranges::find(nics, nic) != nics.end();
}

}  // namespace

void PoolLayout::spread() {
    std::map<NicId, std::size_t> demand;
    for (const PoolPart& part : parts) {
        for (const NicId nic : part.holders) demand[nic] += part.extent.length;
    }
    std::vector<PoolPart> pieces;
    for (const PoolPart& part : parts) {
        std::size_t most = 0;
        for (const NicId nic : part.holders) most = std::max(most, demand[nic]);
        if (most <= bytes_per_nic) {
            pieces.push_back(part);
            continue;
        }
        const std::size_t count = part.holders.size();
        const std::size_t copies = std::max<std::size_t>(1, bytes_per_nic * count / most);
        for (std::size_t index = 0, from = part.extent.offset; index < count; ++index) {
            const std::size_t even = part.extent.offset + part.extent.length * (index + 1) / count;
            const std::size_t to = index + 1 == count ? even : page_border(*this, from, even);
            if (to == from) continue;
            PoolPart& piece = pieces.emplace_back(PoolPart{{from, to - from}, part.rails});
            for (std::size_t copy = 0; copy < copies; ++copy)
                piece.holders.push_back(part.holders[(index + count - copy) % count]);
            from = to;
        }
    }
    parts = std::move(pieces);
}

std::vector<Extent> PoolLayout::add(NicId nic) {
    std::size_t taken = 0;
    for (const Extent& extent : held_by(nic)) taken += extent.length;
    const auto suits = [&](const PoolPart& part) { return lists_nic(part.rails, nic); };
    const bool is_backup = taken != 0 || std::ranges::none_of(parts, suits);
    std::vector<PoolPart*> wanted;
    for (PoolPart& part : parts) {
        if (!lists_nic(part.holders, nic) && (is_backup || suits(part) || part.holders.empty()))
            wanted.push_back(&part);
    }
    std::ranges::sort(wanted, {},
                      [](const PoolPart* part) { return std::pair(part->holders.size(), part); });
    std::vector<Extent> added;
    for (PoolPart* const part : wanted) {
        if (taken != 0 && taken + part->extent.length > bytes_per_nic) continue;
        taken += part->extent.length;
        part->holders.push_back(nic);
        added.push_back(part->extent);
    }
    std::ranges::sort(added, {}, &Extent::offset);
    return added;
}

void PoolLayout::drop(NicId nic) {
    for (PoolPart& part : parts) std::erase(part.holders, nic);
}

std::vector<Extent> PoolLayout::held_by(NicId nic) const {
    std::vector<Extent> extents;
    for (const PoolPart& part : parts) {
        if (lists_nic(part.holders, nic)) extents.push_back(part.extent);
    }
    return extents;
}

std::vector<Extent> PoolLayout::regions_of(std::span<const Extent> extents,
                                           std::size_t longest) const {
    std::vector<Extent> regions;
    for (auto next = extents.begin(); next != extents.end();) {
        std::size_t from = next->offset;
        std::size_t end = from;
        for (; next != extents.end() && next->offset == end; ++next) end = next->end();
        while (from < end) {
            const std::size_t to =
                end - from <= longest ? end : page_border(*this, from, from + longest);
            regions.push_back({from, to - from});
            from = to;
        }
    }
    return regions;
}

}  // namespace ft
