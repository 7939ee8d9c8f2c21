#pragma once

#include <vector>

#include "core/export/variables.hpp"

namespace ft {

/// Keeps UCX on `rails`, and lets it use all of them. `choices` are the task's accelerators.
void add_ucx_variables(const Topology& topology, std::vector<NicId> rails,
                       const std::vector<Choice>& choices, Narrowing narrowing,
                       Variables& variables);

/// A setting of UCX_TLS that leaves UCX no transport for the rails, as text. With a list of the
/// rails on top, UCX would reach no other host. Empty if there is none.
std::string ucx_transports_off_the_rails(const Topology& topology);

/// Whether UCX has its GPU-initiated transport between the two.
bool has_gpu_initiated_transport(const Machine& machine, AcceleratorId gpu, NicId nic);

}  // namespace ft
