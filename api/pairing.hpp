// What the C functions that pair offers, and those that pair ranks, have in common.
#pragma once

#include <cstddef>
#include <vector>

#include <fabtopo/pairing.h>

#include "topo/cluster/pairing.hpp"

namespace ft {

/// Throws an Error for a flag that is unknown.
cluster::Routing routing_of_flags(const char* function, unsigned flags);

/// Sets `count`, and throws an Error if it is more than `room`.
void count_pairs(const std::vector<cluster::RailPair>& pairs, std::size_t room, std::size_t& count);

}  // namespace ft
