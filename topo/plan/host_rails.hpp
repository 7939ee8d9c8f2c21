// Steps 2 to 4 for host memory. Each NUMA node's memory is a sender of its own, planned as if no
// other memory sent.
#pragma once

#include "topo/plan/plan.hpp"

namespace ft {

/// Takes a node's closest NICs from each root port in turn, for as long as the links can feed the
/// next one fully. With a host target, it takes them until that is reached.
void assign_host_rails(const Machine& machine, const Filters& filters, Plan& plan);

}  // namespace ft
