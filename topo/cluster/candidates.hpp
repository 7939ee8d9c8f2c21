// The pairs that a sender may try, where those of pair_ends() fail.
#pragma once

#include <cstdint>
#include <vector>

#include "topo/cluster/pairing.hpp"

namespace ft::cluster {

/// Two NICs by their ids.
struct Candidate {
    std::uint32_t local;
    std::uint32_t remote;
    bool is_planned;  ///< It is one of agreed_pairs().
    bool is_near;     ///< It is planned, or joins two rails.
    Bandwidth rate;   ///< The planned ones' rates are in the ratio of their weights.
};

inline constexpr std::size_t max_planned_candidates = 64;
inline constexpr std::size_t max_other_candidates = 24;

/// The planned pairs, and then others that may meet under what is known of the wiring:
///  1. Equal ids, of which one or both are rails. They meet on isolated rails.
///  2. Other pairs of rails.
///  3. By turns: a backup with a rail, a rail with a backup, and two backups of equal ids. So one
///     of the first few works, whichever end has failed and whether or not the rails are isolated.
/// Within each, pairs in one subnet come first, and then the cheaper backups. Every NIC of the ends
/// must have an id.
std::vector<Candidate> candidate_pairs(const Ends& ends);

}  // namespace ft::cluster
