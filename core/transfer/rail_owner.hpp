// Decides whose rails serve this process, or a range of memory.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/launch/process.hpp"
#include "core/topology.hpp"
#include "hmem/classify.hpp"

namespace ft {

/// With no member set, every usable NIC serves.
struct RailOwner {
    std::optional<AcceleratorId> accelerator{};
    std::optional<std::size_t> numa_index{};  ///< A place in Machine::numa_nodes.
    std::optional<NicId> attached_nic{};      ///< It comes before the accelerator's rails.
    std::vector<AcceleratorId> several{};     ///< Of a process that drives several accelerators.

    auto operator<=>(const RailOwner&) const = default;
};

/// The accelerator that the topology's options or the environment choose for this process.
std::optional<Slice> slice_of_process(const Topology& topology);

/// The owner of all those devices' rails.
RailOwner owner_of_choices(const std::vector<Choice>& choices);

/// That accelerator, else all that the process drives, else the NUMA node that it is bound to.
RailOwner owner_of_process(const Topology& topology, std::optional<Slice> slice = std::nullopt);

/// Also adds to `range` what only the machine tells of it. Allocates nothing.
RailOwner owner_of_range(const Topology& topology, Range& range);

/// Its rails, or all its closest NICs.
std::vector<NicId> rails_of(const Plan& plan, const RailOwner& owner, bool closest);

/// Those of its rails that a library without weights should stripe over.
std::vector<NicId> even_rails_of(const Plan& plan, const RailOwner& owner);

}  // namespace ft
