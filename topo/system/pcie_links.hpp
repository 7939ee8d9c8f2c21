// The PCIe links of the live machine.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// From a PCI function's folder. `which` is "current" or "max".
PcieLink read_pcie_link(const std::filesystem::path& device, const std::string& which);

/// Gives each link that has slowed down with its idle accelerators the speed that both its ends
/// allow, so that the machine does not depend on the moment of its discovery. Returns a stamp of
/// the links to accelerators and NICs.
std::string settle_pcie_links(Machine& machine, const Sysfs& sysfs);

/// Whether the links of that stamp are still as they were, idling apart. This reads each device's
/// config space, which traps in a virtual machine and may wake a suspended device.
bool link_stamp_holds(std::string_view stamp);

}  // namespace ft
