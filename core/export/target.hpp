#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/export/formats.hpp"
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
    NodeId host_memory = Tree::root;  ///< Whose rails they are, where there are no choices.
};

/// The devices for `gpu`, which is the value of --gpu. Empty if none is visible. Throws an Error if
/// several are visible and nothing says which.
std::vector<Choice> find_devices(const Machine& machine, const std::optional<std::string>& gpu);

/// The target of those devices.
LaunchTarget find_target(const Topology& topology, const std::optional<std::string>& gpu,
                         Narrowing narrowing = Narrowing::safe);

/// The same for devices that are known. Without any, the rails are those near `cpus`.
LaunchTarget target_of(const Topology& topology, std::vector<Choice> choices, Narrowing narrowing,
                       const std::optional<IndexSet>& cpus = std::nullopt);

/// The keys `accelerator`, `accelerators`, `rails`, `variables` and `kept`.
Json target_json(const Topology& topology, const LaunchTarget& target);

/// Whether an earlier value of ours stays: what `run` has told libfabtopo, and lnx's link.
bool outlasts_an_export(const std::string& name);

/// Shell lines that leave alone what a user or a site has set. The JSON is `body` with `variables`,
/// which has them all, and `kept`.
Export export_of_variables(const Topology& topology, Variables variables, Json body = {},
                           VariableTest stays = outlasts_an_export);

/// The keys `variables` and `kept`.
Json variables_json(const Variables& variables);

}  // namespace ft
