#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "topo/model/nic.hpp"

namespace ft {

struct DealtNic {
    NicId id = 0;
    std::uint64_t weight = 1;
    std::optional<PciAddress> card{};
};

/// Splits `nics`, which are in PCI order and at least `hands` in number, into that many
/// non-empty shares:
///  1. Decide how many NICs of each weight each share gets, so that the heaviest and the lightest
///     share differ least. Greedy is exact for equal weights; a bounded search improves on it.
///  2. Fill those counts with whole cards where they fit, in PCI order.
/// The shares come in the order of their first NICs.
std::vector<std::vector<NicId>> deal(const std::vector<DealtNic>& nics, std::size_t hands);

}  // namespace ft
