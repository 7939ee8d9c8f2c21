#include "core/rank_pair.hpp"

#include <fmt/format.h>

namespace ft {
namespace {

std::string subnet_between(const cluster::RailView& a, const cluster::RailView& b) {
    if (a.subnet.empty() || b.subnet.empty()) return {};
    return a.subnet == b.subnet ? std::string(a.subnet) : "routed";
}

}  // namespace

RankPair pair_ranks(const cluster::Cluster& world, cluster::Rank local, cluster::Rank remote,
                    Wiring flags) {
    const cluster::RankTable& ranks = world.rank_table();
    const cluster::Ends ends = ends_of(ranks, local, remote);
    RankPair pair{world.tier(local, remote), agree_on_wiring(ends, flags)};
    for (const cluster::RailPair& found : pair_ends(ends, pair.agreement.wiring)) {
        const cluster::RailView own = ranks.rail(local, found.local);
        const cluster::RailView other = ranks.rail(remote, found.remote);
        pair.rails.push_back(
            {own, other, lower_known(own.bandwidth, other.bandwidth), subnet_between(own, other)});
    }
    if (pair.rails.empty()) {
        pair.why_no_rails = why_no_pairs(
            ends, flags,
            {fmt::format("rank {}", local), fmt::format("rank {}", remote), "give --routed"});
    }
    return pair;
}

}  // namespace ft
