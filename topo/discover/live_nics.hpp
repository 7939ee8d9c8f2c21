// Joins what libfabric, rdma-core and sysfs say into one NIC for each port.
#pragma once

#include <vector>

#include "topo/model/machine.hpp"
#include "topo/system/fabric_domains.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Replaces the machine's NICs with one for each port, joined from what libfabric offers and from
/// what the kernel and rdma-core know. A port that libfabric does not offer is listed with a fault.
/// Without `sysfs` the machine is a recording, whose NICs stay and take the providers' entries.
/// Returns false if a part could not be read, so that another try may find more.
bool set_live_nics(Machine& machine, const std::vector<FabricDevice>& offered, const Sysfs* sysfs);

}  // namespace ft
