// Which NIC gets which bytes of a buffer, and in how many regions. Nothing here touches a device.
//
// Two limits apply. A region may have only so many bytes, and cutting it cures that. An EFA holds
// only so many pages in all its regions together, so there each rail gets a part of a large pool:
//
//     4 rails, each with room for half of the pool     rail 0  ####....
//                                                      rail 1  ..####..
//                                                      rail 2  ....####
//                                                      rail 3  ##....##
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "hmem/extent.hpp"
#include "topo/model/nic.hpp"

namespace ft {

inline constexpr std::size_t unlimited_bytes = std::numeric_limits<std::size_t>::max();

struct PoolPart {
    Extent extent;
    std::vector<NicId> rails;      ///< Those that suit it.
    std::vector<NicId> holders{};  ///< Those that get it.
};

struct PoolLayout {
    std::uintptr_t address = 0;
    std::size_t page_size = 1;  ///< Cuts fall between pages.
    std::size_t bytes_per_nic = unlimited_bytes;
    std::vector<PoolPart> parts{};  ///< In order, and without gaps.

    /// Cuts the parts whose holders lack the room, and gives each piece to as many as can take it.
    /// A piece gets one holder even beyond the limit, which is only an estimate.
    void spread();

    /// Gives a NIC that holds nothing the parts that it suits and those that have no holder. One
    /// that suits none, or holds some already, gets all. Where it lacks the room, those with the
    /// fewest holders come first. Returns the parts that are new to it, in order.
    std::vector<Extent> add(NicId nic);
    void drop(NicId nic);

    [[nodiscard]] std::vector<Extent> held_by(NicId nic) const;
    /// Joins neighbours, and cuts the result into pieces of at most `longest` bytes.
    [[nodiscard]] std::vector<Extent> regions_of(std::span<const Extent> extents,
                                                 std::size_t longest) const;
};

}  // namespace ft
