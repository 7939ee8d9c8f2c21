#pragma once

#include "topo/discover/wide_domains.hpp"
#include "topo/model/machine.hpp"

struct hwloc_topology;

namespace ft {

/// Copies a loaded topology. The NICs are those that its PCI functions and OS devices suggest.
Machine machine_from_hwloc(hwloc_topology* topology, const WideDomains& domains = {});

}  // namespace ft
