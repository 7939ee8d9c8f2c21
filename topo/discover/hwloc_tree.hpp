#pragma once

#include <map>

#include "topo/model/machine.hpp"

struct hwloc_topology;

namespace ft {

/// Copies a loaded topology. The NICs are those that its PCI functions and OS devices suggest.
Machine machine_from_hwloc(hwloc_topology* topology);

/// Adds a warning for each of these functions that is an accelerator or NIC, and that the machine
/// lacks.
void warn_of_dropped(Machine& machine,
                     const std::map<PciAddress, PciIdentity>& wide_domain_functions);

}  // namespace ft
