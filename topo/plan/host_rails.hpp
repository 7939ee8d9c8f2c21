#pragma once

#include <optional>

#include "topo/plan/homes.hpp"
#include "topo/plan/plan.hpp"

namespace ft {

/// Fills the rails of each NUMA node's memory. A `target` replaces the root ports' caps.
void assign_host_rails(const Machine& machine, const Homes& homes, std::optional<Bandwidth> target,
                       Plan& plan);

}  // namespace ft
