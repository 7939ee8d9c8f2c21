// Tells the rail NICs that accelerators' data misses from those that are spare.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/doctor/check_context.hpp"

namespace ft::doctor {

bool is_down(const Nic& nic);

/// Whether this process lacks its device node, or has a namespace that hides the device.
bool is_withheld(const Nic& nic);

/// The usable NICs, and the others whose role is that of a rail, apart from what a pod was not
/// given.
std::vector<NicId> nics_that_matter(const CheckContext& context);

/// Grades a NIC that matters and is no rail.
class Losses {
public:
    explicit Losses(const CheckContext& context);

    /// Whether its card has rails, and no fewer than most cards of its model. On a card without
    /// rails: whether the same port is no rail on the cards that have some.
    [[nodiscard]] bool is_spare(NicId id) const;
    /// Ok for a spare port, and a problem where accelerators miss the card.
    [[nodiscard]] Diagnosis of(NicId id, std::string what, std::string mend) const;

private:
    [[nodiscard]] bool is_spare_on_other_cards(const Nic& nic) const;

    const CheckContext& context_;
    std::map<PciAddress, bool> is_complete_;  // by card that has a rail
    std::set<NodeId> homes_;
};

}  // namespace ft::doctor
