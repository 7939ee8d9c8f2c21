// The CPUs near a device, and each accelerator's or rank's own part of them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/launch/process.hpp"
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

/// This rank's own part of the `allowed` CPUs. They are dealt as by cpu_shares(), and ranks on one
/// accelerator divide its share. Without `choices`, the ranks of the host divide them all. Empty if
/// there are too few CPUs.
IndexSet own_cpus(const Topology& topology, const std::vector<Choice>& choices,
                  const IndexSet& allowed);

/// The threads of each core among `cpus`. For a recording they are a guess.
std::vector<std::vector<int>> cores_among(const Topology& topology, const std::vector<int>& cpus);

/// Ascending.
std::vector<int> numbers_in(const IndexSet& cpus);

}  // namespace ft
