#pragma once

#include "topo/model/machine.hpp"

/// A ConnectX-8 can have a second PCI function, on a GPU's PCIe switch, through which it reaches
/// that GPU's memory. NVIDIA calls this data direct. The NIC's driver knows whose it is, and
/// root can tell from the vital product data.
namespace ft {

bool is_data_direct_function(const PciIdentity& identity) noexcept;

/// Adds a warning, which ends in `remedy`, if the machine has such functions and RDMA NICs, and no
/// NIC is known to have one of them.
void warn_of_unmatched_data_direct(Machine& machine, const char* remedy);

}  // namespace ft
