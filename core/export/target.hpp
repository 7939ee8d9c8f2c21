#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/export/variables.hpp"
#include "core/json.hpp"
#include "core/launch/process.hpp"

/// What `run` and `export` share.
namespace ft {

/// The accelerators that a command is meant for, and the variables for their rails.
struct LaunchTarget {
    std::vector<Choice> choices{};  ///< Empty if none is visible.
    std::vector<NicId> rails{};
    Variables variables{};
};

/// Throws an Error if several are visible and nothing says which.
LaunchTarget find_target(const Topology& topology, const std::optional<std::string>& gpu,
                         Narrowing narrowing = Narrowing::safe);

/// The keys `accelerator`, `accelerators`, `rails` and `variables`.
Json target_json(const Topology& topology, const LaunchTarget& target);

std::string export_lines(const std::vector<Variable>& variables);

}  // namespace ft
