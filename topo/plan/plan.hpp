#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/machine.hpp"
#include "topo/plan/filter.hpp"

namespace ft {

/// Whether a NIC can be a rail, or the first thing that stands in the way.
enum class Verdict {
    usable,
    filtered,
    down,
    unopenable,
    other_fabric,
    duplicate,
    slow,
    side,      ///< A front-end or storage NIC.
    isolated,  ///< It probably reaches no other host.
};

const char* name_of(Verdict verdict) noexcept;  ///< "usable", "other_fabric"

/// A NIC's part in a plan.
struct NicUse {
    Verdict verdict = Verdict::usable;
    std::string reason{};  ///< Empty for a usable NIC.
    /// The way by which the plan reaches it, or else its own. Under tcp, a RoCE port is on IP.
    Provider provider = Provider::tcp;
    Network network = Network::ip;
    std::string name{};                     ///< As that provider calls it; empty if unknown.
    std::string subnet{};                   ///< On that network; empty if unknown.
    std::optional<Bandwidth> link_share{};  ///< Its part of its card's PCIe link.
    std::optional<Bandwidth> bandwidth{};   ///< The lower of that and its line rate.

    [[nodiscard]] bool usable() const noexcept { return verdict == Verdict::usable; }
};

struct Fabric {
    Network network;
    Provider provider;
};

enum class Sharing {
    dealt,     ///< Enough unclaimed NICs: each accelerator has its own.
    shared,    ///< Fewer NICs than accelerators.
    borrowed,  ///< Too few, because nearer accelerators hold some.
    pinned,    ///< The user chose. The group has one accelerator, and only its pinned NICs.
    whole,     ///< Scope::closest: each accelerator has all of them.
};

/// The accelerators that have one home.
struct Group {
    NodeId home = Tree::root;
    Sharing sharing = Sharing::dealt;
    std::vector<AcceleratorId> accelerators{};
    std::vector<NicId> closest{};  ///< Every rail below the home that no pin reserves.
};

struct AcceleratorRails {
    std::optional<std::size_t> group{};  ///< Nothing only if no NIC is usable.
    std::vector<NicId> share{};
    bool has_wider_home = false;  ///< So that it gets an allocation's NIC that would lie idle.
};

struct HostRails {
    std::vector<NicId> closest{};
    std::vector<NicId> share{};  ///< Those that the root ports can feed, or that meet the target.
};

/// The lists follow the Machine's, entry by entry. Rails are in the order of their ids.
struct Plan {
    std::optional<Fabric> fabric{};
    std::vector<NicUse> nics{};
    std::vector<Group> groups{};
    std::vector<AcceleratorRails> accelerators{};
    std::vector<HostRails> numa_nodes{};
    std::vector<std::string> warnings{};
    /// By accelerator, in an allocation such as a pod: whether it lies outside. Such an accelerator
    /// has rails, but no claim on them. Empty where the plan is that of the whole machine.
    std::vector<bool> outside_allocation{};
    /// By accelerator: whether it is an integrated GPU that gives way to discrete ones. It too has
    /// rails, but no claim on them. Empty where none does.
    std::vector<bool> gives_way{};

    /// Whether the accelerator counts as a user of its rails.
    [[nodiscard]] bool serves(AcceleratorId id) const noexcept {
        return (outside_allocation.empty() || !outside_allocation[id]) && !is_giving_way(id);
    }
    [[nodiscard]] bool is_giving_way(AcceleratorId id) const noexcept {
        return !gives_way.empty() && gives_way[id];
    }
    /// By NIC, the served accelerators that have it as a rail.
    [[nodiscard]] std::vector<std::vector<AcceleratorId>> users() const;

    /// The usable NICs.
    [[nodiscard]] std::vector<NicId> rails() const;
    /// All the rails below an accelerator's home.
    [[nodiscard]] std::vector<NicId> closest(AcceleratorId id) const;
    /// The NICs' own sum, whatever leads to them. Nothing if one has an unknown bandwidth.
    [[nodiscard]] std::optional<Bandwidth> total_bandwidth(const std::vector<NicId>& rails) const;
};

/// A pure function, so that separate processes agree. docs/grouping.md has the rules in full.
///  1. choose_fabric: set aside the NICs that cannot be used or lead elsewhere, pick one fabric,
///     and drop its slow NICs.
///  2. assign_rails: find each accelerator's home, and share out the rails, deepest home first.
///     After a loss this runs twice, first as if every NIC were up, to stay near that plan.
///  3. assign_host_rails: do the same for each NUMA node's memory.
/// The splits are not part of it: make_splits() adds them for the callers that ask.
Plan make_plan(const Machine& machine, const Filters& filters);

}  // namespace ft
