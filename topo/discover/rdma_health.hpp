#pragma once

#include <vector>

#include "topo/discover/sysfs.hpp"
#include "topo/model/health.hpp"

namespace ft {

std::vector<RdmaHealth> read_rdma_health(const Sysfs& sysfs);

}  // namespace ft
