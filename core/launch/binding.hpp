// Chooses the CPUs and the memory near accelerators, and binds a process to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/launch/process.hpp"
#include "core/topology.hpp"
#include "topo/base/index_set.hpp"

namespace ft {

enum class CpuScope {
    near,  ///< All the CPUs of the accelerators' NUMA nodes.
    own,   ///< This rank's own part of them.
};

/// Where this process is to run. What is absent stays as it is.
struct CpuBinding {
    std::optional<IndexSet> cpus{};
    std::vector<std::uint32_t> memory_nodes{};  ///< Those that its memory comes from first.
    std::vector<std::uint32_t> spill_nodes{};   ///< Those that serve once the first are full.
    std::vector<std::string> warnings{};
};

/// For a process that drives `choices`, as far as the cgroup and the present binding allow.
CpuBinding choose_binding(const Topology& topology, const std::vector<Choice>& choices,
                          CpuScope scope);

/// "NUMA node 1", "NUMA nodes 0,2".
std::string name_of_nodes(const std::vector<std::uint32_t>& nodes);

/// Binds the calling thread, which exec hands on. Returns a warning for each refusal.
std::vector<std::string> bind_process(const CpuBinding& binding);

}  // namespace ft
