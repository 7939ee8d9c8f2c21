// A plan gives each memory of a machine its rails. docs/grouping.md has the rules in full.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/machine.hpp"
#include "topo/plan/filter.hpp"
#include "topo/plan/findings.hpp"

namespace ft {

/// What a NIC is there for, whether it works or not.
enum class Role {
    rail,
    side,        ///< It leads to another network, such as the front end or storage.
    management,  ///< It leads to the host's own switches.
    own,         ///< A port of an accelerator.
};

/// What decided a role.
enum class Evidence { user, network, guess, survey };

/// Whether a NIC can carry traffic now, or the first thing that stands in the way.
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

const char* name_of(Role role) noexcept;
const char* name_of(Evidence evidence) noexcept;
const char* name_of(Verdict verdict) noexcept;  ///< "usable", "other_fabric"

/// A NIC's part in a plan.
struct NicUse {
    Role role = Role::side;
    Evidence evidence = Evidence::network;
    Verdict verdict = Verdict::usable;
    std::string reason{};  ///< Empty for a usable NIC.
    /// The way by which the plan reaches it, or else its own. Under tcp, a RoCE port is on IP.
    Provider provider = Provider::tcp;
    Network network = Network::ip;
    std::string name{};    ///< As that provider calls it; empty if unknown.
    std::string subnet{};  ///< On that network; empty if unknown.
    /// The lower of its line rate, or `surveyed_rate`, and its part of its card's PCIe link.
    std::optional<Bandwidth> bandwidth{};

    // From a survey of the plan's network. All but the first lapse when the link trains again.
    Reached reached = Reached::not_tried;
    SurveyFault survey_fault = SurveyFault::none;
    bool may_be_peers_fault = false;  ///< Of `survey_fault`.
    std::optional<Bandwidth> measured{};
    /// What stands for its line rate: the measured rate that it shares with its twins.
    std::optional<Bandwidth> surveyed_rate{};
    std::optional<Bandwidth> bandwidth_before_survey{};

    /// Unlike a measured one, it is the same on all hosts of one kind.
    [[nodiscard]] std::optional<Bandwidth> calculated_bandwidth() const noexcept {
        return surveyed_rate ? bandwidth_before_survey : bandwidth;
    }
    [[nodiscard]] bool usable() const noexcept { return verdict == Verdict::usable; }
};

/// Says what `survey_fault` is, as a clause.
std::string survey_fault_text(const NicUse& use);

struct Fabric {
    Network network;
    Provider provider;
};

/// The accelerators that have one home, or one that is pinned.
struct Group {
    NodeId home = Tree::root;
    std::vector<AcceleratorId> accelerators{};
    std::vector<NicId> closest{};  ///< The NICs that its accelerators may use.
    bool is_pinned = false;
    bool takes_idle_nics = false;  ///< It also has NICs of its allocation from outside its home.
};

/// The NICs that carry a memory's traffic.
struct MemoryRails {
    std::vector<NicId> rails{};     ///< In the order of their ids.
    std::vector<double> weights{};  ///< By rail, its part of the traffic. They sum to 1.
};

struct AcceleratorRails : MemoryRails {
    std::optional<std::size_t> group{};  ///< Nothing only if no NIC is usable.
    /// The rails that it has because its own NICs are lost, or do not reach its rate.
    std::vector<NicId> added{};
    /// When all accelerators send at once. A NIC of unknown speed counts as the fastest.
    Bandwidth rate{};
    /// That rate, unless it depends on such a NIC, or the accelerator has no claim on its rails.
    std::optional<Bandwidth> expected{};
};

struct HostRails : MemoryRails {
    std::vector<NicId> closest{};
};

/// The lists follow the Machine's, entry by entry.
struct Plan {
    std::optional<Fabric> fabric{};
    std::optional<Wiring> wiring{};  ///< From the user, else from a survey. Nothing if unknown.
    std::optional<SurveyTitle> survey{};  ///< Only one that is of the plan's network.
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
    [[nodiscard]] bool is_pinned(AcceleratorId id) const noexcept {
        return accelerators[id].group && groups[*accelerators[id].group].is_pinned;
    }
    /// By NIC, the served accelerators that have it as a rail.
    [[nodiscard]] std::vector<std::vector<AcceleratorId>> users() const;
    [[nodiscard]] std::vector<NicId> usable_nics() const;
    /// The NICs that an accelerator may use.
    [[nodiscard]] std::vector<NicId> closest(AcceleratorId id) const;
};

/// Whether the rate of one of these rails comes from a survey.
bool is_surveyed(const Plan& plan, const MemoryRails& memory);

/// Of the NICs that are called `name`, the first usable one, else the first.
std::optional<NicId> find_nic(const Machine& machine, const Plan& plan, std::string_view name);

/// A NIC's name in the plan, else its address; with the port where its device has several.
std::string label_of(const Machine& machine, const Plan& plan, NicId id);

/// A pure function, so that separate processes agree. It has four steps:
///  1. Roles: what each NIC is there for, as if all ports were up. The rail NICs that work are the
///     usable ones.
///  2. Reach: which of those each memory may use.
///  3. Flow: how fast each accelerator can send when all do.
///  4. Rails: the NICs that carry that traffic, and their weights.
/// After a loss, steps 2 to 4 first run as if nothing were lost, so that working rails stay.
Plan make_plan(const Machine& machine, const Filters& filters,
               const std::optional<Findings>& findings = {});

}  // namespace ft
