// What the C functions that pair offers, and those that pair ranks, have in common.
#pragma once

#include <cstddef>
#include <vector>

#include <fabtopo/pairing.h>

#include "topo/cluster/agreement.hpp"

namespace ft {

/// Throws an Error that starts with `which`.
cluster::RailOffer read_offer(const char* which, const char* text);

/// The pairs under the caller's `flags`. If there are none, this thread's message says why. Throws
/// an Error for a flag that is unknown.
std::vector<cluster::RailPair> pair_for_caller(const char* function, const cluster::Ends& ends,
                                               unsigned flags);

/// Sets `count`, and throws an Error if it is more than `room`.
void count_pairs(const std::vector<cluster::RailPair>& pairs, std::size_t room, std::size_t& count);

}  // namespace ft
