// Asks the kernel's routing tables, and sends nothing.
#pragma once

#include <optional>

#include "topo/system/subnets.hpp"

namespace ft {

/// Whether traffic from this address to the other hosts of its subnet leaves by its own interface.
/// Nothing if the kernel names no route.
std::optional<bool> leaves_by_own_interface(const InterfaceAddress& own);

}  // namespace ft
