// Many processors bring a small GPU for the display, which programs beside a discrete accelerator
// do not compute on.
#pragma once

#include <vector>

#include "topo/model/machine.hpp"

namespace ft {

/// By accelerator: whether it is a processor's graphics, on a machine that also has another kind of
/// accelerator. Empty if none is.
std::vector<bool> integrated_beside_discrete(const Machine& machine);

}  // namespace ft
