// The variables with which MPICH stripes a large message over a task's rails.
//
// MPICH 5.0 loses a message if two ranks differ in its protocol, and fails in MPI_Finalize if they
// differ in their number of NICs. So all of this follows the host as it was built, and neither the
// task's rails nor the ports that are up.
#pragma once

#include <cstddef>
#include <vector>

#include "core/export/variables.hpp"

namespace ft {

/// How many NICs MPICH is to use in each rank: the host's rails for each accelerator. It is 1 where
/// the provider's variable cannot name several.
std::size_t nics_for_mpich(const Plan& plan);

/// `rails`, and after a loss as many of the best other NICs for `from` as make up that number.
std::vector<NicId> with_spares_for_mpich(const Topology& topology, NodeId from,
                                         std::vector<NicId> rails);

/// `variables` must already narrow libfabric to the task's NICs, since MPICH takes any that
/// libfabric shows it.
void add_mpich_variables(const Plan& plan, Variables& variables);

}  // namespace ft
