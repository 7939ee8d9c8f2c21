// What `fabtopo run` changes for the program that it starts.
#pragma once

#include <optional>
#include <string>

#include "core/export/target.hpp"
#include "core/launch/binding.hpp"

namespace ft {

struct Launch {
    LaunchTarget target{};  ///< With only the variables that are to be set.
    CpuBinding binding{};
};

/// `gpu` is the value of --gpu, and `options` are those that `topology` was opened with. They are
/// handed on, so that libfabtopo in the program gets the same rails. `warnings_of_open` are given
/// once for each host, with the others. Fails as find_target() does.
Launch plan_launch(const Topology& topology, const std::optional<std::string>& gpu,
                   Narrowing narrowing = Narrowing::safe, const Request& options = {},
                   const std::vector<std::string>& warnings_of_open = {},
                   CpuScope cpus = CpuScope::near);

}  // namespace ft
