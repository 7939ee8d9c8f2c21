// What a stored survey needs to know of a live NIC, read afresh and never from the cache.
#pragma once

#include <string>
#include <string_view>

#include "topo/model/nic.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Its node GUID, else its interface's MAC address, in lower case. Empty if it has neither.
std::string hardware_address(const Sysfs& sysfs, const Nic& nic);

/// A short text that changes when the host boots, the driver is loaded again, the port's link goes
/// down, or the card's PCIe link changes. Empty if sysfs does not show the NIC, or `boot_id` is.
std::string link_mark(const Sysfs& sysfs, std::string_view boot_id, const Nic& nic);

}  // namespace ft
