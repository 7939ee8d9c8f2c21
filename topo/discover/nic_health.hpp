#pragma once

#include <vector>

#include "topo/discover/rdma.hpp"
#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// The MTUs and usable GIDs of each NIC that has a name. Their neighbours stay unknown.
std::vector<NicHealth> read_nic_health(const Machine& machine, const Sysfs& sysfs,
                                       const std::vector<RdmaDevice>& rdma_devices);

}  // namespace ft
