// Step 2: which NICs each memory may use. Its home is the first place above it that has a usable
// NIC below, and it may use the NICs below its home. A pin or an allocation narrows that.
#pragma once

#include <cstdint>
#include <vector>

#include "topo/plan/pins.hpp"
#include "topo/plan/plan.hpp"

namespace ft {

/// The NICs below each place of a machine.
class Homes {
public:
    /// For accelerators, a NIC is also below the places above its data-direct function.
    Homes(const Machine& machine, const std::vector<NicId>& nics, bool for_accelerators);

    /// The first place at or above `node` that has a NIC below it, else the root.
    [[nodiscard]] NodeId home_of(NodeId node) const;
    [[nodiscard]] std::vector<NicId> nics_below(NodeId place) const {
        return {below_.begin() + starts_[place], below_.begin() + starts_[place + 1]};
    }

private:
    const Tree& tree_;
    std::vector<std::uint32_t> starts_;  ///< By place, where its NICs start in `below_`.
    std::vector<NicId> below_;
};

/// Groups the accelerators that the plan serves, or the others. The pinned ones come first, and
/// then the deepest homes. Some NIC must be usable. Throws an Error past the limit on sharing.
std::vector<Group> find_groups(const Machine& machine, const Plan& plan, const PinnedNics& pins,
                               const std::vector<AcceleratorRails>& before_loss, bool served);

/// By accelerator: whether its driver lists it, and none of its devices there can be opened.
std::vector<bool> closed_accelerators(const Machine& machine);

/// The same, but empty unless some are closed and some are not, as in a pod or a Slurm job.
std::vector<bool> outside_allocation(const Machine& machine);

}  // namespace ft
