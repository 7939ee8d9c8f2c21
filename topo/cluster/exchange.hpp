#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "topo/cluster/cluster.hpp"

namespace ft::cluster {

/// Puts each rank's `mine`, which is equally long in all, into `all` by rank. `round` counts the
/// calls from 0. Returns 0, or a code of its own.
using AllGather = std::function<int(unsigned round, std::string_view mine, char* all)>;

/// All ranks call this together. They make the same calls to `all_gather` whatever fails in one of
/// them, and then all throw an Error that names the rank and its cause:
///  0. the length of the record, or of the message that `own` threw in its place;
///  1. whether there was memory for all records;
///  2. the records, padded with spaces.
Cluster exchange(Rank ranks, const std::function<Record()>& own, const AllGather& all_gather);

}  // namespace ft::cluster
