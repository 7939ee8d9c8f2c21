// Applies the roles, the user's filters, the ports' states and a survey: which NICs are usable now.
#pragma once

#include <vector>

#include "topo/plan/pins.hpp"
#include "topo/plan/plan.hpp"

namespace ft {

/// What the later steps need to know besides the verdicts.
struct FabricNotes {
    /// Verdicts and bandwidths if no rail NIC were down, broken or excluded. Empty if none is.
    std::vector<NicUse> nics_when_up{};
    bool some_inaccessible = false;  ///< This process may not open some rail NIC.
    std::vector<NicId> close_guesses{};
};

/// Fills the plan's fabric, each NIC's role and verdict, and the warnings about them.
FabricNotes choose_fabric(const Machine& machine, const Filters& filters, const Findings& findings,
                          const PinnedNics& pins, Plan& plan);

}  // namespace ft
