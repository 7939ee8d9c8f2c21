#include "topo/cluster/candidates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "topo/cluster/agreement.hpp"

namespace ft::cluster {
namespace {

/// Only a first guess, which the first completions replace.
constexpr Bandwidth rate_if_unknown = Bandwidth::mbps(100'000);

Bandwidth rate_between(const RailView& a, const RailView& b) {
    return lower_known(a.rate ? a.rate : a.bandwidth, b.rate ? b.rate : b.bandwidth)
        .value_or(rate_if_unknown);
}

enum Sort { equal_ids, two_rails, local_backup, remote_backup, two_backups, sort_count };

std::optional<Sort> sort_of(const Ends& ends, std::size_t local, std::size_t remote) {
    const bool is_local_rail = local < ends.local.rail_count;
    const bool is_remote_rail = remote < ends.remote.rail_count;
    if (ends.local.nics[local].id == ends.remote.nics[remote].id)
        return is_local_rail || is_remote_rail ? equal_ids : two_backups;
    if (is_local_rail) return is_remote_rail ? two_rails : remote_backup;
    return is_remote_rail ? std::optional(local_backup) : std::nullopt;
}

/// Each sort's pairs, best first. Pairs of one shift between the places have no NIC in common.
std::array<std::vector<RailPair>, sort_count> sorted_pairs(const Ends& ends) {
    const Agreement agreed = agree_on_wiring(ends, {});
    const Wiring wiring = agreed.source == WiringSource::ends ? agreed.wiring : Wiring{true, false};
    const auto& [local, remote, local_first] = ends;
    std::array<std::vector<RailPair>, sort_count> sorts;
    for (std::size_t from = 0; from < local.nics.size(); ++from) {
        for (std::size_t to = 0; to < remote.nics.size(); ++to) {
            const auto sort = sort_of(ends, from, to);
            if (sort && meet(local.nics[from], remote.nics[to], wiring))
                sorts[*sort].push_back({from, to});
        }
    }
    for (std::vector<RailPair>& pairs : sorts) {
        std::ranges::stable_sort(pairs, {}, [&](const RailPair& pair) {
            const RailView& a = ends.local.nics[pair.local];
            const RailView& b = ends.remote.nics[pair.remote];
            const std::size_t count = std::max<std::size_t>(ends.remote.rail_count, 1);
            const bool are_rails = pair.local < ends.local.rail_count && pair.remote < count;
            return std::tuple(!meet(a, b, {}), a.cost + b.cost,
                              are_rails ? (pair.remote + count - pair.local % count) % count : 0);
        });
    }
    return sorts;
}

}  // namespace

std::vector<Candidate> candidate_pairs(const Ends& ends) {
    std::vector<Candidate> candidates;
    std::set<std::pair<std::size_t, std::size_t>> taken;
    const auto add = [&](const RailPair& pair, bool is_planned) {
        if (!taken.emplace(pair.local, pair.remote).second) return;
        const RailView& a = ends.local.nics[pair.local];
        const RailView& b = ends.remote.nics[pair.remote];
        const bool are_rails =
            pair.local < ends.local.rail_count && pair.remote < ends.remote.rail_count;
        candidates.push_back(
            {a.id.value(), b.id.value(), is_planned, is_planned || are_rails, rate_between(a, b)});
    };
    std::vector<RailPair> planned = agreed_pairs(ends, {});
    if (planned.size() > max_planned_candidates) {
        std::ranges::stable_sort(planned, std::greater(), &RailPair::weight);
        planned.resize(max_planned_candidates);
    }
    Bandwidth sum;
    for (const RailPair& pair : planned) {
        add(pair, true);
        sum += candidates.back().rate;
    }
    for (std::size_t at = 0; at < planned.size(); ++at) {
        const double mbps = planned[at].weight * static_cast<double>(sum.in_mbps());
        candidates[at].rate =
            Bandwidth::mbps(static_cast<std::uint64_t>(std::max(std::round(mbps), 1.0)));
    }

    const auto sorts = sorted_pairs(ends);
    // A third of the room is kept for the backups.
    const auto fill = [&](const RailPair& pair, std::size_t room) {
        if (candidates.size() < planned.size() + room) add(pair, false);
    };
    for (const Sort sort : {equal_ids, two_rails}) {
        for (const RailPair& pair : sorts[sort]) fill(pair, max_other_candidates * 2 / 3);
    }
    for (std::size_t turn = 0; turn < max_other_candidates; ++turn) {
        for (const Sort sort : {local_backup, remote_backup, two_backups}) {
            if (turn < sorts[sort].size()) fill(sorts[sort][turn], max_other_candidates);
        }
    }
    return candidates;
}

}  // namespace ft::cluster
