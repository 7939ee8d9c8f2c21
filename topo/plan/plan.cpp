#include "topo/plan/plan.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "topo/base/text.hpp"
#include "topo/model/integrated.hpp"
#include "topo/model/names.hpp"
#include "topo/plan/fabric.hpp"
#include "topo/plan/host_rails.hpp"
#include "topo/plan/pins.hpp"
#include "topo/plan/rails.hpp"
#include "topo/plan/reach.hpp"

namespace ft {
namespace {

/// An integrated GPU keeps its claim if it is pinned, or if no discrete one is in the allocation.
std::vector<bool> gpus_that_give_way(const Machine& machine, const PinnedNics& pins,
                                     const Plan& plan) {
    std::vector<bool> integrated = integrated_beside_discrete(machine);
    bool serves_discrete = false;
    for (AcceleratorId id = 0; id < integrated.size(); ++id) {
        serves_discrete = serves_discrete || (!integrated[id] && plan.serves(id));
        if (pins.contains(id)) integrated[id] = false;
    }
    return serves_discrete ? integrated : std::vector<bool>();
}

/// A guess matters where the NIC lies within some accelerator's reach.
void warn_of_close_guesses(const Machine& machine, const std::vector<NicId>& guesses, Plan& plan) {
    if (guesses.empty()) return;
    std::vector<bool> is_home(machine.tree.size());
    for (const Group& group : plan.groups) {
        if (!group.is_pinned && plan.serves(group.accelerators[0])) is_home[group.home] = true;
    }
    for (const Role role : {Role::rail, Role::side}) {
        std::vector<std::string> names;
        for (const NicId id : guesses) {
            bool matters = false;
            machine.tree.walk_up(machine.nics[id].accelerator_side(),
                                 [&](NodeId up) { matters = matters || is_home[up]; });
            if (matters && plan.nics[id].role == role &&
                plan.nics[id].usable() == (role == Role::rail))
                names.push_back(label_of(machine, plan, id));
        }
        if (names.empty()) continue;
        const bool was_surveyed = plan.survey && plan.survey->host;
        plan.warnings.push_back(fmt::format(
            role == Role::rail
                ? fmt::runtime("{} may lead to another network, but {} taken for a rail; {}if that "
                               "guess is wrong, name the other network's NICs with --exclude or "
                               "FABTOPO_EXCLUDE")
                : fmt::runtime(
                      "{} may be on the rails' network, but {} taken for a side NIC; {}if "
                      "that guess is wrong, name all the rails with --include or FABTOPO_INCLUDE"),
            in_few_words(names), names.size() == 1 ? "is" : "each is",
            was_surveyed ? "" : "let `fabtopo survey` find out, or "));
    }
}

/// A survey tells only of the network that it ran on: under tcp that may have been the front end.
void adopt_survey(const Findings& findings, Plan& plan) {
    if (!plan.fabric) return;
    const SurveyTitle& title = findings.title;
    if (plan.fabric->network != title.network) {
        plan.warnings.push_back(
            fmt::format("the survey is ignored, since it was made on {} and the rails are on {}",
                        title_of(title.network), title_of(plan.fabric->network)));
        return;
    }
    plan.survey = title;
    if (!plan.wiring) plan.wiring = findings.wiring;
    plan.warnings.insert(plan.warnings.end(), findings.warnings.begin(), findings.warnings.end());
    if (title.host && plan.fabric->provider != title.provider) {
        plan.warnings.push_back(
            fmt::format("the survey's rates and faults are ignored, since it ran through provider "
                        "{} and the plan uses {}",
                        name_of(title.provider), name_of(plan.fabric->provider)));
    }
}

}  // namespace

const char* name_of(Role role) noexcept {
    constexpr std::array names{"rail", "side", "management", "own"};
    return names[static_cast<std::size_t>(role)];
}

const char* name_of(Evidence evidence) noexcept {
    constexpr std::array names{"user", "network", "guess", "survey"};
    return names[static_cast<std::size_t>(evidence)];
}

const char* name_of(Verdict verdict) noexcept {
    constexpr std::array names{"usable",    "filtered", "down", "unopenable", "other_fabric",
                               "duplicate", "slow",     "side", "isolated"};
    static_assert(names.size() == static_cast<std::size_t>(Verdict::isolated) + 1);
    return names[static_cast<std::size_t>(verdict)];
}

std::string survey_fault_text(const NicUse& use) {
    const std::string found =
        use.survey_fault == SurveyFault::dead ? "it was dead, miscabled or spoiled data"
        : use.measured ? fmt::format("it carried {:.3g} Gb/s, much less than NICs like it",
                                     use.measured->in_gbps())
                       : "it was much slower than NICs like it";
    return fmt::format("in the survey {}, and its link has not been reset since{}", found,
                       use.may_be_peers_fault ? ". The cause may be on the other host; once that "
                                                "is mended, run `fabtopo survey` again"
                                              : "");
}

std::vector<NicId> Plan::usable_nics() const {
    std::vector<NicId> usable;
    usable.reserve(nics.size());
    for (NicId id = 0; id < nics.size(); ++id) {
        if (nics[id].usable()) usable.push_back(id);
    }
    return usable;
}

std::vector<NicId> Plan::closest(AcceleratorId id) const {
    return accelerators[id].group ? groups[*accelerators[id].group].closest : std::vector<NicId>();
}

std::vector<std::vector<AcceleratorId>> Plan::users() const {
    std::vector<std::vector<AcceleratorId>> by_nic(nics.size());
    for (AcceleratorId id = 0; id < accelerators.size(); ++id) {
        if (!serves(id)) continue;
        for (const NicId nic : accelerators[id].rails) by_nic[nic].push_back(id);
    }
    return by_nic;
}

bool is_surveyed(const Plan& plan, const MemoryRails& memory) {
    return std::ranges::any_of(memory.rails,
                               [&](NicId id) { return plan.nics[id].surveyed_rate.has_value(); });
}

std::optional<NicId> find_nic(const Machine& machine, const Plan& plan, std::string_view name) {
    std::optional<NicId> first;
    for (NicId id = 0; id < machine.nics.size(); ++id) {
        if (!is_called(machine.nics[id], id, name)) continue;
        if (plan.nics[id].usable()) return id;
        if (!first) first = id;
    }
    return first;
}

std::string label_of(const Machine& machine, const Plan& plan, NicId id) {
    const auto stem_of = [&](std::size_t index) {
        if (!plan.nics[index].name.empty()) return plan.nics[index].name;
        return machine.nics[index].pci ? machine.nics[index].pci->text()
                                       : fmt::format("nic{}", index);
    };
    // The ports of one device are neighbours.
    const std::string stem = stem_of(id);
    const bool has_twin = (id > 0 && stem_of(id - 1) == stem) ||
                          (id + 1 < plan.nics.size() && stem_of(id + 1) == stem);
    return has_twin ? fmt::format("{}:{}", stem, machine.nics[id].port) : stem;
}

Plan make_plan(const Machine& machine, const Filters& filters,
               const std::optional<Findings>& findings) {
    Plan plan{.wiring = filters.wiring};
    const PinnedNics pins = resolve_pins(machine, filters.pins, plan.warnings);
    const Findings none;
    FabricNotes notes = choose_fabric(machine, filters, findings ? *findings : none, pins, plan);
    if (findings) adopt_survey(*findings, plan);
    if (notes.some_inaccessible) plan.outside_allocation = outside_allocation(machine);
    plan.gives_way = gpus_that_give_way(machine, pins, plan);
    take_back_slow_nics(machine, pins, plan);
    warn_of_unusable_pins(machine, pins, plan);

    Plan healthy;
    if (!notes.nics_when_up.empty()) {
        healthy = {.nics = std::move(notes.nics_when_up),
                   .outside_allocation = plan.outside_allocation,
                   .gives_way = plan.gives_way};
        take_back_slow_nics(machine, pins, healthy);
        assign_rails(machine, pins, filters.scope, {}, healthy);
    }
    assign_rails(machine, pins, filters.scope, healthy.accelerators, plan);
    assign_host_rails(machine, filters, plan);
    warn_of_close_guesses(machine, notes.close_guesses, plan);
    return plan;
}

}  // namespace ft
