// Chooses the CPUs and the memory near accelerators, and binds a process to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/base/index_set.hpp"
#include "topo/model/machine.hpp"

namespace ft {

/// Where this process is to run. What is absent stays as it is.
struct CpuBinding {
    std::optional<IndexSet> cpus{};
    std::vector<std::uint32_t> memory_nodes{};  ///< In rising order.
    std::vector<std::string> warnings{};
};

/// The part of the NUMA nodes around `places` that the cgroup and the present binding allow.
CpuBinding binding_near_all(const Machine& machine, const std::vector<NodeId>& places);

/// "NUMA node 1", "NUMA nodes 0,2".
std::string name_of_nodes(const std::vector<std::uint32_t>& nodes);

/// Binds the calling thread, which exec hands on. Returns a warning for each refusal.
std::vector<std::string> bind_process(const CpuBinding& binding);

}  // namespace ft
