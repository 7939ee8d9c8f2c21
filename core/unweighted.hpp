// Views of an accelerator's rails for the libraries that know no weights.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "topo/plan/plan.hpp"

namespace ft {

/// For a library that stripes evenly: the accelerator's own rails, and as many of the added ones as
/// make that faster. A NIC with a sliver of weight would otherwise get a full part.
std::vector<NicId> even_rails(const AcceleratorRails& accelerator);

/// Whether two rails are known to lead to networks that do not meet.
bool are_isolated(const Plan& plan, NicId one, NicId other);

/// For a library that pairs the two ends' NICs by their places in the lists. Where the rails are
/// known to be isolated from each other, it gets no NIC beside the working ones of its own.
std::vector<NicId> positional_rails(const Plan& plan, AcceleratorId id);

/// For a library that takes one NIC. By accelerator: the rail with the fewest such users, and then
/// an own one and the fastest. Nothing where `is_fit` accepts none of its rails.
std::vector<std::optional<NicId>> single_rails(const Machine& machine, const Plan& plan,
                                               const std::function<bool(NicId)>& is_fit);

}  // namespace ft
