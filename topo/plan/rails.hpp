// Step 4: gives each accelerator the NICs that carry its traffic, with their weights.
#pragma once

#include <vector>

#include "topo/plan/pins.hpp"
#include "topo/plan/plan.hpp"

namespace ft {

/// Fills the plan's groups and accelerators from its usable NICs. Each group takes the first of
/// these choices that carries its accelerators' rates:
///  1. The rails in `before_loss` that still work, unless that list is empty.
///  2. Whole NICs, dealt evenly, unless that would take such a rail away.
///  3. All its closest NICs for each accelerator, which is also the fastest without weights.
/// Throws an Error past the limit on sharing.
void assign_rails(const Machine& machine, const PinnedNics& pins, Scope scope,
                  const std::vector<AcceleratorRails>& before_loss, Plan& plan);

/// Makes a slow rail NIC usable again if it is the only near one of an accelerator that does no
/// better without it.
void take_back_slow_nics(const Machine& machine, const PinnedNics& pins, Plan& plan);

}  // namespace ft
