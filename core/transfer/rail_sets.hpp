// What a transfer library asks about a set of rails: its weights, its backups, and how a peer is
// told of it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/topology.hpp"
#include "core/transfer/backups.hpp"
#include "core/transfer/rail_owner.hpp"
#include "topo/cluster/record.hpp"
#include "topo/plan/ways.hpp"

namespace ft {

/// The wiring that this process tells to others.
/// A survey that saw no router may have stayed within one rack, so it must not keep the ends of
/// two racks from pairing. Unless it found more than the subnets show, the wiring is left unknown.
std::optional<Wiring> wiring_to_state(const Topology& topology);

/// The topology must outlive it. A set names no NIC twice.
class RailSets {
public:
    explicit RailSets(const Topology& topology);

    /// For a set of as many NICs as `weights` has room for. They are the plan's where the set is
    /// the owner's rails, and otherwise follow what each NIC carries. It allocates nothing.
    void weigh(const RailOwner& owner, const NicAt& nic_at, std::span<double> weights) const;

    /// As BackupOrder::best(). For one accelerator or NUMA node it allocates nothing.
    [[nodiscard]] std::size_t backups(const RailOwner& owner,
                                      std::span<Backup, max_backups> backups) const;

    /// The set, in its order, with all that a peer needs to pair with it.
    [[nodiscard]] cluster::RailOffer describe(const RailOwner& owner,
                                              const std::vector<NicId>& rails,
                                              std::size_t backups_where_all_meet = 0) const;

    /// The same as a string, in which the set's order plays no part. Throws an Error rather than
    /// give one that a peer would refuse.
    [[nodiscard]] std::string offer(const RailOwner& owner, std::vector<NicId> rails) const;

private:
    [[nodiscard]] std::optional<NodeId> place_of(const RailOwner& owner) const;
    /// Gives the plan's weights, and returns true, if the set is the owner's rails.
    [[nodiscard]] bool take_planned_weights(const RailOwner& owner, const NicAt& nic_at,
                                            std::span<double> weights) const;
    /// What each rail carries in the set. Nothing if no speed is known.
    [[nodiscard]] std::vector<std::optional<Bandwidth>> rates(
        const RailOwner& owner, const std::vector<NicId>& rails) const;
    [[nodiscard]] cluster::Record::Rail describe(NicId id) const;

    const Topology& topology_;
    BackupOrder backup_order_;
};

}  // namespace ft
