#include "topo/plan/reach.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "topo/base/error.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

/// No other task may open an allocation's NIC. So a group with too few NICs also gets those of its
/// NUMA node that nobody else reaches, or that it had before a loss.
void hand_out_idle_nics(const Machine& machine, const std::vector<NicId>& nics,
                        const std::vector<AcceleratorRails>& before_loss,
                        std::vector<Group>& groups) {
    std::vector<bool> reached(machine.nics.size());
    for (const Group& group : groups) {
        for (const NicId id : group.closest) reached[id] = true;
    }
    for (Group& group : groups) {
        const auto numa = machine.tree.numa_of(group.home);
        for (const NicId id : nics) {
            const auto had_it = [&](AcceleratorId member) {
                return !before_loss.empty() &&
                       std::ranges::binary_search(before_loss[member].rails, id);
            };
            if (group.is_pinned || !numa || group.closest.size() >= group.accelerators.size())
                break;
            if (machine.tree.numa_of(machine.nics[id].node) != numa ||
                std::ranges::binary_search(group.closest, id) ||
                (reached[id] && std::ranges::none_of(group.accelerators, had_it)))
                continue;
            reached[id] = true;
            group.closest.insert(std::ranges::lower_bound(group.closest, id), id);
            group.takes_idle_nics = true;
        }
    }
}

/// Sharing costs the product of the counts, which the limit on devices leaves huge.
void check_size(const std::vector<Group>& groups) {
    constexpr std::size_t max_pairs = std::size_t{1} << 23U;
    std::size_t pairs = 0;
    for (const Group& group : groups) pairs += group.accelerators.size() * group.closest.size();
    if (pairs > max_pairs) {
        throw Error(E2BIG,
                    "too many accelerators share too many NICs: the accelerators times their "
                    "NICs come to more than {}",
                    max_pairs);
    }
}

}  // namespace

Homes::Homes(const Machine& machine, const std::vector<NicId>& nics, bool for_accelerators)
    : tree_(machine.tree), starts_(machine.tree.size() + 1) {
    const auto for_each_place_above = [&](NicId id, auto visit) {
        const NodeId entry = entry_of(machine, id);
        tree_.walk_up(entry, visit);
        if (!for_accelerators) return;
        for (NodeId place = machine.nics[id].data_direct.value_or(entry);
             !tree_.within(entry, place); place = tree_[place].parent)
            visit(place);
    };
    // One list holds them all, since allocating one for each place is slow.
    for (const NicId id : nics) for_each_place_above(id, [&](NodeId place) { ++starts_[place]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    below_.resize(starts_.back());
    for (std::size_t at = nics.size(); at-- > 0;)
        for_each_place_above(nics[at], [&](NodeId place) { below_[--starts_[place]] = nics[at]; });
}

NodeId Homes::home_of(NodeId node) const {
    while (node != Tree::root && starts_[node] == starts_[node + 1]) node = tree_[node].parent;
    return node;
}

std::vector<Group> find_groups(const Machine& machine, const Plan& plan, const PinnedNics& pins,
                               const std::vector<AcceleratorRails>& before_loss, bool served) {
    std::vector<Group> groups;
    std::vector<AcceleratorId> unpinned;
    unpinned.reserve(machine.accelerators.size());
    std::vector<bool> reserved(machine.nics.size());
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        if (plan.serves(id) != served) continue;
        Group group{.home = machine.accelerators[id].node, .is_pinned = true};
        if (const auto pin = pins.find(id); pin != pins.end()) group.closest = pin->second;
        std::erase_if(group.closest, [&](NicId nic) { return !plan.nics[nic].usable(); });
        for (const NicId nic : group.closest) {
            reserved[nic] = true;
            group.home = machine.tree.common_ancestor(group.home, entry_of(machine, nic));
        }
        (group.closest.empty() ? unpinned : group.accelerators).push_back(id);
        if (!group.closest.empty()) groups.push_back(std::move(group));
    }
    if (unpinned.empty()) return groups;
    std::vector<NicId> rest = plan.usable_nics();
    std::erase_if(rest, [&](NicId id) { return reserved[id]; });
    if (rest.empty()) rest = plan.usable_nics();
    const Homes homes(machine, rest, true);

    const auto pinned = std::ssize(groups);
    groups.reserve(groups.size() + unpinned.size());
    std::vector<std::uint32_t> group_after(machine.tree.size());  // by home; 0 for none
    for (const AcceleratorId id : unpinned) {
        const NodeId home = homes.home_of(machine.accelerators[id].node);
        if (group_after[home] == 0) {
            groups.push_back({.home = home, .closest = homes.nics_below(home)});
            group_after[home] = static_cast<std::uint32_t>(groups.size());
        }
        groups[group_after[home] - 1].accelerators.push_back(id);
    }
    const std::span unpinned_groups(groups.begin() + pinned, groups.end());
    const auto depth = [&](const Group& group) { return machine.tree.depth(group.home); };
    if (!std::ranges::is_sorted(unpinned_groups, std::greater{}, depth))
        std::ranges::stable_sort(unpinned_groups, std::greater{}, depth);
    check_size(groups);
    if (served && !plan.outside_allocation.empty())
        hand_out_idle_nics(machine, rest, before_loss, groups);
    return groups;
}

std::vector<bool> closed_accelerators(const Machine& machine) {
    std::vector<bool> closed(machine.accelerators.size());
    for (const bool accessible : {false, true}) {
        for (const DriverDevice& device : machine.driver_devices) {
            const auto id = machine.find_accelerator(device.pci);
            if (id && device.accessible == accessible) closed[*id] = !accessible;
        }
    }
    return closed;
}

std::vector<bool> outside_allocation(const Machine& machine) {
    std::vector<bool> closed = closed_accelerators(machine);
    if (std::adjacent_find(closed.begin(), closed.end(), std::not_equal_to{}) == closed.end())
        return {};
    return closed;
}

}  // namespace ft
