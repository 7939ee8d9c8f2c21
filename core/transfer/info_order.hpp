#pragma once

#include <vector>

#include "core/topology.hpp"

namespace ft {

/// Moves the entries of a list from fi_getinfo() that are on `rails` to its front, and keeps the
/// order otherwise. With `only_rails` it frees the others. After an Error the list is unchanged.
void put_rails_first(const Topology& topology, const std::vector<NicId>& rails, bool only_rails,
                     fi_info*& list);

/// The same for this process's rails. A list has no weights, so it takes those for even striping.
void put_process_rails_first(const Topology& topology, bool only_rails, fi_info*& list);

}  // namespace ft
