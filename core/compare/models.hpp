// Tells which machines of a fleet are of one model, although some have lost devices.
#pragma once

#include <cstddef>
#include <vector>

#include "core/compare/inventory.hpp"

namespace ft {

/// Captures with the very same facts.
struct Variant {
    Inventory inventory{};
    std::vector<std::size_t> files{};  ///< Places in the list of files.
};

/// Two variants are of one model if their accelerators are of one kind, and more than half of the
/// smaller one's devices are at the same addresses. A single capture that is like no other may
/// have lost much, so it joins the nearest model. The largest model comes first.
std::vector<std::vector<Variant>> sort_into_models(std::vector<Variant> variants);

}  // namespace ft
