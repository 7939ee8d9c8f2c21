#pragma once

#include <vector>

#include "topo/model/machine.hpp"

namespace ft {

/// Gives `machine` the tree of `nodes`, and puts its lists in order. Throws an Error unless all
/// holds that the rest of the code takes for granted of a Machine.
Machine checked_machine(const std::vector<Node>& nodes, Machine machine);

}  // namespace ft
