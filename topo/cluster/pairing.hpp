// Which NIC of one end talks to which of the other. docs/pairing.md has the rules with examples.
#pragma once

#include <cstddef>
#include <vector>

#include "topo/cluster/rank_table.hpp"

namespace ft::cluster {

/// Places among the two ends' NICs. An end's backups are counted after its rails.
struct RailPair {
    std::size_t local;
    std::size_t remote;
    double weight = 0;  ///< Its part of the traffic between the ends.

    bool operator==(const RailPair&) const = default;
};

/// Which NICs of one network can talk to each other.
enum class Routing {
    subnet,      ///< NICs on different subnets do not meet.
    routed,      ///< Routers join the subnets.
    rail,        ///< As `subnet`, and NICs with different ids do not meet either.
    routed_rail  ///< NICs with one id meet across subnets, and no others meet.
};

Routing routing_of(bool routed, bool isolated) noexcept;

/// Both ranks get the same pairs in the same order, each from its own side. Rails of different
/// networks never pair, and what is unknown stands in no pair's way.
///  1. Pair rails one to one: within a subnet before the rest, and there equal EFA functions, then
///     equal ids, before the rest. Two of these pairs then trade partners where the speeds call for
///     it and the network surely allows it.
///  2. Give each rail that is left the least loaded one that it can reach.
///  3. If there is still no pair, one end keeps its rails, and the other meets them with backups.
///     Failing that, two backups meet.
///  4. Weigh each pair by what it carries when all are used.
std::vector<RailPair> pair_rails(const RankTable& rank_table, Rank local, Rank remote,
                                 Routing routing = Routing::subnet);

/// The same for two offers.
std::vector<RailPair> pair_offers(const RailOffer& local, const RailOffer& remote, Routing routing);

}  // namespace ft::cluster
