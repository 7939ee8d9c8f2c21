#pragma once

#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Adds the PCI functions that sysfs has and the machine lacks, with the bridges above them. hwloc
/// 2 drops every PCI domain above 16 bits unless it was built for them, and Intel's VMD and some
/// hypervisors use such domains.
void add_devices_from_sysfs(Machine& machine, const Sysfs& sysfs);

}  // namespace ft
