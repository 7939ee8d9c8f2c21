#include "core/transfer/backups.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "topo/plan/speeds.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

/// The lower is the better, member by member.
struct BackupRank {
    std::uint32_t cost = 0;
    std::uint64_t numa_distance = 0;
    std::int64_t negative_mbps = 0;
    std::uint32_t users = 0;
    NicId steps_after_rails = 0;
    NicId nic = 0;

    auto operator<=>(const BackupRank&) const = default;
};

/// A NIC whose place is unknown may be on the memory's node, so it comes before those that are not.
std::uint32_t path_cost(std::optional<Path> path, bool is_host) noexcept {
    // Host memory is read across sockets all the time. Many hosts do that badly for a GPU's memory.
    if (is_host) {
        if (!path) return 1;
        return *path == Path::sys ? 2 : 0;
    }
    if (!path) return 4;
    return *path == Path::sys ? 5 : static_cast<std::uint32_t>(*path);
}

}  // namespace

BackupOrder::BackupOrder(const Machine& machine, const Plan& plan)
    : machine_(machine), plan_(plan), users_(plan.nics.size()), pinned_(plan.nics.size()) {
    for (const Group& group : plan.groups) {
        for (const AcceleratorId id : group.accelerators) {
            if (!plan.serves(id)) continue;
            for (const NicId nic : plan.accelerators[id].rails) {
                ++users_[nic];
                if (group.is_pinned) pinned_[nic] = true;
            }
        }
    }
}

std::uint32_t BackupOrder::cost_of(std::optional<NodeId> from, NicId id, bool slow) const {
    if (!from) return 0;
    const bool is_host = machine_.tree[*from].kind != NodeKind::function;
    // A pin keeps other accelerators away, but not host memory.
    const bool reserved = !is_host && pinned_[id];
    return path_cost(path_to(machine_, *from, id), is_host) + (slow ? 10 : 0) + (reserved ? 20 : 0);
}

std::size_t BackupOrder::best(std::optional<NodeId> from, std::span<const NicId> rails,
                              std::span<Backup, max_backups> backups) const {
    const auto rate_of = [&](NicId id) {
        return from ? rail_rate(machine_, plan_, *from, id) : plan_.nics[id].bandwidth;
    };
    const auto distance_to = [&](NicId id) -> std::optional<std::uint64_t> {
        if (!from) return std::nullopt;
        return machine_.numa_distance(*from, entry_of(machine_, id));
    };
    std::optional<Bandwidth> best_rate;
    for (const NicId id : rails) best_rate = std::max(best_rate, rate_of(id));

    // A heap of the best so far, with the worst of them on top, and room for one more.
    std::array<BackupRank, max_backups + 1> ranks;
    auto* end = ranks.begin();
    const auto count = static_cast<NicId>(plan_.nics.size());
    for (NicId id = 0; id < count; ++id) {
        if (!plan_.nics[id].usable() || std::ranges::binary_search(rails, id)) continue;
        const auto rate = rate_of(id);
        const auto mbps = (rate ? rate : best_rate).value_or(Bandwidth()).in_mbps();
        *end++ = {cost_of(from, id, is_slow(rate, best_rate)),
                  distance_to(id).value_or(std::numeric_limits<std::uint64_t>::max()),
                  -static_cast<std::int64_t>(mbps),
                  users_[id],
                  (id + count - (rails.empty() ? 0 : rails.back())) % count,
                  id};
        std::push_heap(ranks.begin(), end);
        if (end == ranks.end()) std::pop_heap(ranks.begin(), end--);
    }
    std::sort_heap(ranks.begin(), end);
    std::transform(ranks.begin(), end, backups.begin(), [](const BackupRank& rank) {
        return Backup{rank.nic, rank.cost};
    });
    return static_cast<std::size_t>(end - ranks.begin());
}

}  // namespace ft
