#pragma once

#include <string>
#include <string_view>

#include "topo/cluster/cluster.hpp"

namespace ft::cluster {

/// One record a line, in any order. Throws an Error that names the line or the rank.
Cluster parse_cluster(std::string_view text);

/// The same from a file, or from standard input for "-". The text is never in memory as a whole.
Cluster read_cluster(const std::string& path);

}  // namespace ft::cluster
