#pragma once

#include "topo/discover/wide_domains.hpp"
#include "topo/model/machine.hpp"

struct hwloc_topology;

namespace ft {

/// The links in hwloc's NVLinkBandwidth and XGMIBandwidth matrices.
Interconnect links_from_hwloc(hwloc_topology* topology, const Machine& machine,
                              const WideDomains& domains);

}  // namespace ft
