// From the variables that the plan asks for to the changes of this environment.
#pragma once

#include <string>

#include "core/export/own_variables.hpp"
#include "core/export/variables.hpp"

namespace ft {

/// Moves what a user or a site has set from `list` to `kept`, and warns where it defeats the plan.
void keep_presets(const Topology& topology, Variables& variables);

/// Moves `host_warnings` to `warnings` in the first task of a host, unless an outer `run` has given
/// them there, and drops them in the others. Adds them to `own`.
void tell_once_for_each_host(const Topology& topology, Variables& variables, OwnVariables& own);

/// Adds `own` to `list`, and to `unset` what fabtopo has set before and neither of them has. What
/// `stays` accepts by its name is left as it is.
void replace_own_variables(OwnVariables own, VariableTest stays, Variables& variables);

/// The lines of `export` and `unset`.
std::string shell_lines(const Variables& variables);

}  // namespace ft
