#pragma once

#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Sets the versions of the driver and firmware of each accelerator and NIC in `health.pci`.
void add_versions(Health& health, const Machine& machine, const Sysfs& sysfs);

}  // namespace ft
