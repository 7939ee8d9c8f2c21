#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "topo/cluster/cluster.hpp"
#include "topo/cluster/oddities.hpp"

/// A cluster as text, in ASCII. It goes out in pieces, since it can be as long as the records.
namespace ft::cluster {

using Writer = std::function<void(std::string_view)>;

/// Without `in_full`, lists are cut short, so that any cluster fits a few screens.
void write_summary(const Cluster& cluster, std::span<const Oddity> oddities, bool in_full,
                   const Writer& write);
void write_json(const Cluster& cluster, std::span<const Oddity> oddities, const Writer& write);
void write_records(const Cluster& cluster, const Writer& write);

/// "0-3, 8", or "none". After `most_runs` it says how many are left.
std::string rank_ranges(const Peers& ranks,
                        std::size_t most_runs = std::numeric_limits<std::size_t>::max());

}  // namespace ft::cluster
