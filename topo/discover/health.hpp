#pragma once

#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

/// The facts that the kernel and rdma-core have, from /sys and from the /proc, /dev and /boot
/// beside it. Those that take a compute runtime stay unknown. It changes nothing and needs no root.
Health read_health(const Machine& machine, const Sysfs& sysfs);

}  // namespace ft
