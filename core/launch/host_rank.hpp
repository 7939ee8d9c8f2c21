// Spreads the ranks that have no accelerator over the NICs near their CPUs.
#pragma once

#include <optional>
#include <vector>

#include "core/topology.hpp"
#include "topo/base/index_set.hpp"

namespace ft {

/// What such a rank gets of the rails of the NUMA node that holds its CPUs, or else of all rails.
struct HostRankRails {
    NodeId memory;           ///< That NUMA node, or the whole machine.
    NicId first;             ///< For a library that takes one NIC.
    std::vector<NicId> own;  ///< One rail, or an equal part of them where the ranks are fewer.
};

/// Nothing without a local rank or a choice of rails, or where ranks on different rails could not
/// meet.
std::optional<HostRankRails> rails_of_host_rank(const Topology& topology,
                                                const std::optional<IndexSet>& cpus);

}  // namespace ft
