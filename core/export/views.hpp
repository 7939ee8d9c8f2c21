// The same machine planned again, for a reader that sees it otherwise than libfabric does now.
#pragma once

#include <optional>
#include <vector>

#include "core/topology.hpp"

namespace ft {

/// For UCX, NCCL and NVSHMEM, which reach RDMA ports by themselves or through a libfabric of their
/// own: with the working ports that this libfabric lacks a provider for, or was told to hide.
/// Nothing if none of those would be a rail.
std::optional<Topology> with_hidden_nics(const Topology& topology);

/// The rails that the plan leaves out as slow, but that by data direct give this accelerator more
/// than any usable NIC. The plan judges by libfabric's ways, and UCX, NCCL and NVSHMEM have that
/// one.
std::vector<NicId> slow_direct_nics(const Topology& topology, AcceleratorId accelerator);

/// For a file that is used later, or on other hosts: also with the rails that are down.
Plan plan_with_rails_up(const Topology& topology);

}  // namespace ft
