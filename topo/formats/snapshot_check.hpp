#pragma once

#include <vector>

#include "topo/model/machine.hpp"

namespace ft {

/// The highest rate that a stored machine may give, as in Bandwidth::reported_gbps().
inline constexpr std::uint64_t max_mbps = 1'000'000'000;

/// The tree as the bare list that checked_machine() takes.
std::vector<Node> nodes_of(const Tree& tree);

/// Gives `machine` the tree of `nodes`, and puts its lists in order. Throws an Error unless all
/// holds that the rest of the code takes for granted of a Machine.
Machine checked_machine(std::vector<Node> nodes, Machine machine);

}  // namespace ft
