#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/machine.hpp"

namespace ft::tools {

/// Where this process is to run. What is absent stays as it is.
struct Binding {
    std::optional<std::string> cpus{};  ///< As "0-47,96-143".
    std::optional<std::uint32_t> memory_node{};
    std::vector<std::string> warnings{};
};

/// The part of the NUMA node around `place` that the cgroup and the present binding allow.
Binding binding_near(const Machine& machine, NodeId place);

/// Binds the calling thread, which exec hands on. Returns a warning for each refusal.
std::vector<std::string> bind_process(const Binding& binding);

}  // namespace ft::tools
