// A multi-plane InfiniBand card has a second RDMA device, such as smi0, with a port for each plane.
// It passes only the packets that manage the subnet, and the kernel gives it no verbs node.
#pragma once

#include "topo/model/machine.hpp"

namespace ft {

/// Marks the ports of such devices. sysfs does not give a device's type, so it is one without a
/// verbs node, on the PCI function of another that has such a node or has fewer ports.
void mark_subnet_management(Machine& machine);

}  // namespace ft
