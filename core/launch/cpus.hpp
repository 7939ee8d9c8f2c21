// The CPUs near a device, and each accelerator's own part of them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/topology.hpp"
#include "topo/base/index_set.hpp"

namespace ft {

/// The machine must outlive it.
class NearCpus {
public:
    explicit NearCpus(const Machine& machine);

    /// The smallest package or NUMA node around `device` that has CPUs. Nothing if there is none.
    [[nodiscard]] std::optional<NodeId> place_around(NodeId device) const;
    /// The CPUs of that place.
    [[nodiscard]] IndexSet of(NodeId device) const;

private:
    const Tree& tree_;
    std::map<NodeId, IndexSet> cpus_;
};

/// By accelerator, ascending. No CPU is in two shares, and the caller's binding plays no part.
///  1. An accelerator whose place is a whole package goes to its least crowded NUMA node.
///  2. Each node's cores go to its accelerators in PCI order, in equal runs. If there are too few
///     cores, their threads are dealt instead.
/// Those that lie outside the allocation, or whose place is unknown, get none.
std::vector<std::vector<int>> cpu_shares(const Topology& topology);

/// Ascending.
std::vector<int> numbers_in(const IndexSet& cpus);

}  // namespace ft
