// The way from one memory to a NIC, and what it carries while no other memory sends. `from` is
// always the place of the memory: an accelerator's PCI function, or a NUMA node.
//
// libfabric enters a NIC through its ordinary PCI function. Only direct_way() is about the
// data-direct function.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "topo/model/path.hpp"
#include "topo/plan/plan.hpp"

namespace ft {

/// Where data enters a NIC. A bond over several cards is entered at the smallest place that holds
/// them.
NodeId entry_of(const Machine& machine, NicId id) noexcept;

/// Nothing where the answer depends on a NUMA node that is unknown.
std::optional<Path> path_to(const Machine& machine, NodeId from, NicId id) noexcept;

/// The first place on the way up from `from` to `meeting` whose link limits the data.
NodeId first_limiting_place(const Tree& tree, NodeId from, NodeId meeting) noexcept;

/// Calls `visit(place, upwards)` for each place whose link lies between `from` and `entry`.
template <typename Visit>
void for_each_link(const Tree& tree, NodeId from, NodeId entry, Visit visit) {
    const NodeId meeting = tree.common_ancestor(from, entry);
    for (from = first_limiting_place(tree, from, meeting); from != meeting;
         from = tree[from].parent) {
        if (tree[from].link) visit(from, true);
    }
    for (; entry != meeting; entry = tree[entry].parent) {
        if (tree[entry].link) visit(entry, false);
    }
}

/// The NIC's bandwidth, capped by the narrowest link on the way. Nothing if its own is unknown.
std::optional<Bandwidth> rail_rate(const Machine& machine, const Plan& plan, NodeId from,
                                   NicId id) noexcept;

/// The way that NCCL, UCX and NVSHMEM take from an accelerator into a data-direct function.
struct DirectWay {
    std::optional<Path> path;
    std::optional<Bandwidth> rate;
};

/// Nothing unless the NIC has such a function, and that is the better way in.
std::optional<DirectWay> direct_way(const Machine& machine, const Plan& plan, NodeId from,
                                    NicId id);

/// Gives the NIC at each place of a caller's list, so that the list need not be copied.
using NicAt = std::function<NicId(std::size_t)>;

/// Sets `mbps` to what each of as many NICs carries when the memory uses all at once. NICs behind
/// one full link divide it by their rates. With no `from`, no link counts.
///
/// A NIC of unknown speed counts as the fastest of the set. If no speed is known, it gives each
/// NIC 1 and returns false. It allocates nothing.
bool divide_rate(const Machine& machine, const Plan& plan, std::optional<NodeId> from,
                 const NicAt& nic_at, std::span<double> mbps);

/// The sum of that. Nothing if one of the NICs has an unknown bandwidth.
std::optional<Bandwidth> total_rate(const Machine& machine, const Plan& plan, NodeId from,
                                    const std::vector<NicId>& nics);

/// Whether a NIC's bandwidth is only its PCIe link's, because its line rate is unknown.
bool is_pcie_rate_only(const Machine& machine, const Plan& plan, NicId id) noexcept;

}  // namespace ft
