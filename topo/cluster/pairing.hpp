// Which NIC of one end talks to which of the other. docs/pairing.md has the wirings.
#pragma once

#include <cstddef>
#include <span>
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

/// One end of a transfer. Its texts belong to the table or offer that it is of.
struct End {
    std::vector<RailView> nics;  ///< Its rails, and then its backups.
    std::size_t rail_count = 0;
    StatedWiring wiring{};

    [[nodiscard]] std::span<const RailView> rails() const {
        return std::span(nics).first(rail_count);
    }
};

struct Ends {
    End local;
    End remote;
    bool local_first;  ///< Both work from the side of the first, so that ties fall the same way.
};

Ends ends_of(const RankTable& rank_table, Rank local, Rank remote);
Ends ends_of(const RailOffer& local, const RailOffer& remote);

/// Whether two NICs are taken to reach each other under that wiring.
bool meet(const RailView& a, const RailView& b, Wiring wiring) noexcept;

/// Whether any NIC of one end, rail or backup, meets any of the other's under that wiring.
bool any_meet(const Ends& ends, Wiring wiring);

/// Both ends get the same pairs in the same order, each from its own side. Rails of different
/// networks never pair, and what is unknown stands in no pair's way.
///  1. Pair rails one to one: within a subnet before the rest, and there equal EFA functions, then
///     equal ids, before the rest. Two of these pairs then trade partners where the speeds call for
///     it and the network surely allows it.
///  2. Give each rail that is left the least loaded one that it can reach.
///  3. If there is still no pair, one end keeps its rails, and the other meets them with backups.
///     Failing that, two backups meet.
///  4. Weigh each pair by what it carries when all are used.
std::vector<RailPair> pair_ends(const Ends& ends, Wiring wiring);

}  // namespace ft::cluster
