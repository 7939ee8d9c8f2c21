#pragma once

#include <optional>

#include "topo/model/health.hpp"
#include "topo/model/nic.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// Asks the node at the far end of an InfiniBand port's cable who it is, with two subnet management
/// queries that only read, and that need no subnet manager. There is nothing without access to the
/// port's /dev/infiniband/umad node, which mostly only root has, or if the node keeps silent for a
/// second, as a switch with a management key may.
std::optional<Neighbour> ask_infiniband_neighbour(const Nic& nic, const Sysfs& sysfs);

}  // namespace ft
