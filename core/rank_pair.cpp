#include "core/rank_pair.hpp"

#include <fmt/format.h>

namespace ft {
namespace {

std::string why_unpaired(const cluster::RankTable& ranks, cluster::Rank a, cluster::Rank b) {
    for (const cluster::Rank rank : {a, b}) {
        if (ranks[rank].rail_count == 0) return fmt::format("rank {} has none", rank);
    }
    return pair_rails(ranks, a, b, cluster::Routing::routed).empty()
               ? "they are on different networks"
               : "they share no subnet. If routers join them, give --routed";
}

std::string subnet_between(const cluster::RailView& a, const cluster::RailView& b) {
    if (a.subnet.empty() || b.subnet.empty()) return {};
    return a.subnet == b.subnet ? std::string(a.subnet) : "routed";
}

}  // namespace

RankPair pair_ranks(const cluster::Cluster& world, cluster::Rank local, cluster::Rank remote,
                    cluster::Routing routing) {
    const cluster::RankTable& ranks = world.rank_table();
    RankPair pair{world.tier(local, remote)};
    for (const cluster::RailPair& found : pair_rails(ranks, local, remote, routing)) {
        const cluster::RailView own = ranks.rail(local, found.local);
        const cluster::RailView other = ranks.rail(remote, found.remote);
        pair.rails.push_back(
            {own, other, lower_known(own.bandwidth, other.bandwidth), subnet_between(own, other)});
    }
    if (pair.rails.empty()) pair.why_no_rails = why_unpaired(ranks, local, remote);
    return pair;
}

}  // namespace ft
