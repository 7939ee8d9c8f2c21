#pragma once

#include "topo/model/machine.hpp"

struct hwloc_obj;

namespace ft {

/// Adds the accelerator or the NICs that a PCI function and its OS devices stand for. `function`
/// is null for one that hwloc lacks.
void add_hwloc_devices(Machine& machine, NodeId node, hwloc_obj* function);

}  // namespace ft
