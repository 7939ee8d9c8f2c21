#pragma once

#include "topo/plan/homes.hpp"
#include "topo/plan/plan.hpp"

namespace ft {

/// Fills the plan's groups and each accelerator's share, from its usable NICs.
void assign_rails(const Machine& machine, const Homes& homes, Plan& plan);

}  // namespace ft
