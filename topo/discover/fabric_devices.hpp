// Which devices libfabric's providers offer on the live machine.
#pragma once

#include <vector>

#include "topo/model/machine.hpp"
#include "topo/system/fabric_domains.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Asks libfabric. Throws an Error if it fails; having no entries is no failure.
std::vector<FabricDevice> find_fabric_devices();

/// For a machine without libfabric: each device that rdma-core can open, each Slingshot NIC and
/// each interface with an address, under the preferred provider of its network.
std::vector<FabricDevice> assume_fabric_devices(const Machine& machine, const Sysfs& sysfs);

}  // namespace ft
