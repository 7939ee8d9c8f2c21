// Divides the NICs of one home into even sets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "topo/model/pci_address.hpp"

namespace ft {

struct DealtNic {
    std::uint64_t weight = 1;
    std::optional<PciAddress> card{};
};

/// Splits `nics`, which are at least `count` in number, into that many non-empty sets:
///  1. Decide how many NICs of each weight each set gets: the heaviest first, each to the lightest
///     set.
///  2. Fill those counts with whole cards where they fit, in the order of the list.
/// A set holds places in `nics`, and the sets come in the order of their first NICs.
std::vector<std::vector<std::size_t>> deal(const std::vector<DealtNic>& nics, std::size_t count);

}  // namespace ft
