// A machine with a survey of it, which a test then edits.
#pragma once

#include <set>

#include "topo/plan/plan.hpp"

namespace ft::test {

struct SurveyedMachine {
    /// Every NIC reached the rails, and none was measured.
    explicit SurveyedMachine(Machine built, const Filters& filters = {})
        : machine(std::move(built)) {
        const Plan guess = make_plan(machine, filters);
        const Fabric fabric = guess.fabric.value_or(Fabric{Network::infiniband, Provider::verbs});
        survey = {.provider = fabric.provider, .network = fabric.network, .hosts = {{"here"}}};
        for (NicId id = 0; id < machine.nics.size(); ++id) {
            survey.hosts[0].nics.push_back({.hardware = hardware_of(machine, id),
                                            .link_mark = "mark",
                                            .was_rail = guess.nics[id].role == Role::rail,
                                            .reached = Reached::rails,
                                            .from_device_memory = true});
        }
    }

    SurveyedNic& entry(NicId id) { return survey.hosts[0].nics.at(id); }

    void measure(std::initializer_list<unsigned> gbps) {
        NicId id = 0;
        for (const unsigned rate : gbps) entry(id++).rate = Bandwidth::reported_gbps(rate);
    }

    [[nodiscard]] Plan plan(const Filters& filters = {}) const {
        std::vector<NicHardware> hardware;
        for (NicId id = 0; id < machine.nics.size(); ++id)
            hardware.push_back(hardware_of(machine, id));
        const auto has_mark = [&](NicId id, const std::string&) { return !trained.contains(id); };
        return make_plan(machine, filters, match_survey(machine, hardware, survey, has_mark));
    }

    Machine machine;
    Survey survey;
    std::set<NicId> trained;  ///< The NICs whose links have trained since.
};

}  // namespace ft::test
