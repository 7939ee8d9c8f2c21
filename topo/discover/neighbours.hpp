// Finds the switch and switch port at the far end of each NIC's cables.
#pragma once

#include <chrono>
#include <string_view>

#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Sets the neighbours in the machine's health facts, where lldpd or an InfiniBand switch tells
/// them. Returns false if lldpd has not answered within `limit`. Under HWLOC_FSROOT lldpd is not
/// asked, since it knows another machine's interfaces.
bool add_neighbours(Machine& machine, const Sysfs& sysfs, std::chrono::milliseconds limit);

/// The part of it that takes lldpcli's text, and gives each NIC what was heard on its links.
void add_lldp_neighbours(Machine& machine, const Sysfs& sysfs, std::string_view text);

}  // namespace ft
