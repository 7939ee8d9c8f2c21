#pragma once

#include <vector>

#include "topo/discover/rdma.hpp"
#include "topo/model/health.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// What `doctor` needs of each RDMA device: its node, its physical port states and data direct.
std::vector<RdmaHealth> read_rdma_health(const Sysfs& sysfs,
                                         const std::vector<RdmaDevice>& sources);

}  // namespace ft
