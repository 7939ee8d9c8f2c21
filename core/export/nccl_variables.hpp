#pragma once

#include <vector>

#include "core/export/variables.hpp"

namespace ft {

/// Keeps NCCL, RCCL and NVSHMEM on `rails`.
void add_nccl_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Variables& variables);

/// Whether NCCL needs NCCL_IB_MERGE_VFS=0 to find these NICs. It takes a NIC in a slot other than 0
/// for a virtual function of the card in slot 0, but a guest has separate cards there.
bool needs_separate_slots(const Machine& machine, const std::vector<NicId>& nics);

}  // namespace ft
