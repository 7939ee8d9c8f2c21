#pragma once

#include <chrono>
#include <vector>

#include "core/doctor/checks.hpp"

namespace ft::doctor {

/// By NIC, the accelerators that it serves and on which this process may allocate.
std::vector<std::vector<AcceleratorId>> accelerators_to_try(const Topology& topology);

/// Moves data over each rail within this host: once for each accelerator that has the rail, else
/// once from host memory. Each of these may take `limit`.
std::vector<Finding> probe_rails(const Topology& topology, std::chrono::milliseconds limit);

}  // namespace ft::doctor
