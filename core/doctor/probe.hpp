#pragma once

#include <chrono>
#include <vector>

#include "core/doctor/checks.hpp"

namespace ft::doctor {

/// Moves data over each rail within this host: once for each accelerator that has the rail, else
/// once from host memory. Each of these may take `limit`.
std::vector<Finding> probe_rails(const Topology& topology, std::chrono::milliseconds limit);

}  // namespace ft::doctor
