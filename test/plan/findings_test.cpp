// Planning with a survey.
#include <numeric>

#include <gmock/gmock.h>

#include "core/unweighted.hpp"
#include "test/plan/any_machine.hpp"
#include "test/plan/surveyed_machine.hpp"
#include "topo/plan/flow.hpp"

namespace ft::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Machine one_switch(unsigned gpus, const Cards& cards) {
    TestMachine box;
    box.numa(0).host_bridge().pci_switch().gpus(gpus).nics(cards);
    return box.machine();
}

/// Each GPU has a NIC on its switch, and a NIC of the same kind is on the host bridge.
Machine near_rails_and_a_far_nic(unsigned gpus) {
    TestMachine box;
    auto bridge = box.numa(0).host_bridge();
    for (unsigned gpu = 0; gpu < gpus; ++gpu) bridge.pci_switch().gpus(1).nics({.gbps = 400});
    bridge.nics({.gbps = 400});
    return box.machine();
}

TEST(SurveyedPlan, WhomANicReachedOverrulesTheGuessButNotTheUser) {
    SurveyedMachine host(near_rails_and_a_far_nic(2));
    host.entry(1).reached = Reached::other_network;
    host.trained = {0, 1, 2};
    const Plan plan = host.plan();
    EXPECT_EQ(usable(plan), "n0 n2");
    for (const NicUse& use : plan.nics) EXPECT_EQ(use.evidence, Evidence::survey);
    EXPECT_EQ(plan.nics[1].verdict, Verdict::side);
    EXPECT_THAT(plan.nics[1].reason, HasSubstr("reached only another network"));
    EXPECT_THAT(plan.warnings, IsEmpty());
    EXPECT_EQ(usable(host.plan({.include = NicPatterns("n0,n1")})), "n0 n1");
    EXPECT_EQ(shares(host.plan({.pins = parse_pins("1=n1")}))[1], "n1");
}

TEST(SurveyedPlan, ASlowKindOnTheRailsNetworkIsNoRailAndARouterDecidesNothing) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics({.count = 2, .gbps = 400});
    box.numa(0).nics({.gbps = 25, .device = 0x1015}).nics({.gbps = 400, .device = 0xa2dc});
    SurveyedMachine host(box.machine());
    host.entry(3).reached = Reached::rails_by_router;
    const Plan plan = host.plan();
    for (const NicId id : {2U, 3U}) {
        EXPECT_EQ(plan.nics[id].role, Role::side);
        EXPECT_EQ(plan.nics[id].evidence, Evidence::guess);
    }
}

TEST(SurveyedPlan, ItTellsStorageFromRailsAmongInterfacesWithoutAccelerators) {
    SurveyedMachine host(one_switch(0, {.count = 3, .network = Network::ip}));
    host.entry(2).reached = Reached::other_network;
    EXPECT_EQ(usable(host.plan()), "n0 n1");
}

TEST(SurveyedPlan, VirtualInterfacesAreJudgedBesideAWiredOneIfOneReachedTheRails) {
    SurveyedMachine host(one_switch(0, {.count = 3, .network = Network::ip}));
    host.machine.nics[1].backing = host.machine.nics[2].backing = Backing::software;
    host.entry(0).reached = Reached::other_network;
    host.entry(2).reached = Reached::nobody;
    EXPECT_EQ(usable(host.plan()), "n1");
    host.trained = {2};
    EXPECT_EQ(usable(host.plan()), "n1 n2");
}

TEST(SurveyedPlan, RolesHoldWhenARailVanishes) {
    for (const Reached reached : {Reached::other_network, Reached::rails_by_router}) {
        SurveyedMachine host(near_rails_and_a_far_nic(2));
        host.entry(2).reached = reached;
        host.entry(0).hardware.pci = PciAddress::parse("ff:00.0");
        host.machine.nics.erase(host.machine.nics.begin());
        ASSERT_EQ(usable(make_plan(host.machine, {})), "n1 n2");
        EXPECT_EQ(usable(host.plan()), "n1");
        EXPECT_THAT(host.plan().warnings, ElementsAre(HasSubstr("the survey found n0 (")));
    }
}

TEST(SurveyedPlan, ACardIsKnownByItsAddressWhenNamesAndBusesShift) {
    SurveyedMachine host(one_switch(1, {.count = 2}));
    std::vector now{host.entry(0).hardware, host.entry(1).hardware};
    host.entry(0).hardware.address = now[1].address = "a";
    host.entry(1).hardware.address = now[0].address = "b";
    host.entry(0).reached = Reached::other_network;
    const auto plan = [&] {
        return make_plan(host.machine, {}, match_survey(host.machine, now, host.survey, nullptr));
    };
    EXPECT_EQ(usable(plan()), "n0");
    now[1].address = "a new card";
    EXPECT_EQ(usable(plan()), "n0 n1");
    EXPECT_THAT(plan().warnings, ElementsAre(HasSubstr("the hardware of n1 has changed")));
}

TEST(SurveyedPlan, AnEntryForAnotherModelIsIgnored) {
    SurveyedMachine host(one_switch(1, {.count = 2, .device = 0x1023}));
    host.entry(1).reached = Reached::nobody;
    host.entry(1).hardware.model = "15b3:1021";
    EXPECT_EQ(host.plan().nics[1].survey_fault, SurveyFault::none);
    EXPECT_THAT(host.plan().warnings,
                testing::Contains(HasSubstr("the hardware of n1 has changed")));
}

TEST(SurveyedPlan, ADeadOrSlowRailIsALossUntilItsLinkTrainsAgain) {
    for (const Verdict verdict : {Verdict::isolated, Verdict::slow}) {
        SurveyedMachine host(one_switch(2, {.count = 4}));
        host.measure({50, 95, 95, 95});
        if (verdict == Verdict::isolated) host.entry(0).reached = Reached::nobody;
        host.entry(0).is_slow = verdict == Verdict::slow;
        Plan plan = host.plan();
        EXPECT_EQ(plan.nics[0].verdict, verdict);
        EXPECT_EQ(plan.nics[0].role, Role::rail);
        EXPECT_THAT(plan.accelerators[0].added, ElementsAre(2, 3));
        EXPECT_EQ(shares(host.plan({.pins = parse_pins("0=n0")}))[0], "n0");

        host.trained = {0};
        plan = host.plan();
        EXPECT_THAT(shares(plan), ElementsAre("n0 n1", "n2 n3"));
        EXPECT_EQ(plan.nics[0].measured, std::nullopt);
        EXPECT_EQ(plan.nics[0].bandwidth, gbps(95));
    }
}

TEST(SurveyedPlan, ASlowRailStaysWhereItsGpuDoesNoBetterWithoutIt) {
    TestMachine box;
    for (unsigned numa = 0; numa < 2; ++numa)
        box.numa(numa).host_bridge().pci_switch(100).gpus(1).nics({.gbps = 400});
    SurveyedMachine host(box.machine());
    host.measure({200, 380});
    host.entry(0).is_slow = true;
    EXPECT_THAT(shares(host.plan()), ElementsAre("n0", "n1"));
}

TEST(SurveyedPlan, RailsThatWereAllDeadServeRatherThanSideNics) {
    SurveyedMachine host(near_rails_and_a_far_nic(2));
    host.entry(0).reached = host.entry(1).reached = Reached::nobody;
    host.entry(2).reached = Reached::other_network;
    EXPECT_THAT(shares(host.plan()), ElementsAre("n0", "n1"));
    EXPECT_THAT(host.plan().warnings, ElementsAre(HasSubstr("every rail failed in the survey")));
}

TEST(SurveyedPlan, WeightsFollowMeasuredRatesThatDifferByMoreThan15Percent) {
    SurveyedMachine host(one_switch(1, {.count = 2, .gbps = 400}));
    host.measure({380, 323});
    EXPECT_THAT(host.plan().accelerators[0].weights, ElementsAre(0.5, 0.5));
    host.measure({360, 240});
    const Plan plan = host.plan();
    EXPECT_THAT(plan.accelerators[0].weights,
                ElementsAre(DoubleNear(0.6, 1e-6), DoubleNear(0.4, 1e-6)));
    EXPECT_EQ(plan.accelerators[0].expected, gbps(600));
    EXPECT_EQ(plan.nics[1].calculated_bandwidth(), gbps(400));
}

TEST(SurveyedPlan, NoiseGivesNoGpuASliverOfItsNeighboursNic) {
    SurveyedMachine host(one_switch(4, {.count = 4, .gbps = 400, .link_gbps = 504}));
    host.measure({388, 341, 367, 379});
    EXPECT_THAT(shares(host.plan()), ElementsAre("n0", "n1", "n2", "n3"));
    EXPECT_EQ(Flow::bottlenecks(host.machine, host.plan())[0].value().link, std::nullopt);
}

TEST(SurveyedPlan, ARateOfHostMemoryThroughANarrowLinkIsNotTheGpus) {
    TestMachine box;
    box.numa(0).host_bridge().pci_switch(32).gpus(1).nics({.gbps = 400});
    box.numa(0).host_bridge().pci_switch(504).gpus(1).nics({.gbps = 400});
    SurveyedMachine host(box.machine());
    host.measure({28, 380});
    host.entry(0).is_slow = true;
    host.entry(0).from_device_memory = host.entry(1).from_device_memory = false;
    EXPECT_EQ(host.plan().nics[0].survey_fault, SurveyFault::none);
    EXPECT_EQ(host.plan().accelerators[0].expected, gbps(380));
}

TEST(SurveyedPlan, AnotherProviderGivesNoRatesAndAnotherNetworkNothing) {
    SurveyedMachine host(one_switch(1, {.count = 4, .network = Network::roce}));
    host.measure({30, 12});
    host.entry(2).reached = Reached::nobody;
    host.entry(3).reached = Reached::other_network;
    host.survey.wiring = Wiring{.isolated = true};
    host.survey.provider = Provider::psm3;
    Plan plan = host.plan();
    EXPECT_EQ(usable(plan), "n0 n1 n2");
    EXPECT_EQ(plan.accelerators[0].expected, gbps(300));
    EXPECT_EQ(plan.wiring, host.survey.wiring);
    EXPECT_EQ(host.plan({.wiring = Wiring{}}).wiring, Wiring{});
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("ran through provider psm3")));

    host.survey.provider = Provider::tcp;
    host.survey.network = Network::ip;
    plan = host.plan();
    EXPECT_EQ(plan.accelerators[0].expected, gbps(400));
    EXPECT_EQ(plan.wiring, std::nullopt);
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("the survey is ignored")));
}

TEST(SurveyedPlan, ACloseGuessNamesTheSurvey) {
    EXPECT_THAT(make_plan(near_rails_and_a_far_nic(2), {.exclude = NicPatterns("n0")}).warnings,
                ElementsAre(HasSubstr("`fabtopo survey`")));
}

TEST(SurveyedPlanProperty, NoFileLeavesAGpuWithoutRailsOrGivesItABrokenOne) {
    for_all([] {
        SurveyedMachine host(any_machine());
        for (NicId id = 0; id < host.machine.nics.size(); ++id) {
            SurveyedNic& entry = host.entry(id);
            entry.reached = static_cast<Reached>(pick(0, 4));
            entry.was_rail = pick(0, 1) == 0;
            entry.rate = Bandwidth::reported_gbps(pick(0, 3) * pick(1, 200));
            entry.is_slow = pick(0, 2) == 0;
            entry.from_device_memory = pick(0, 1) == 0;
            if (pick(0, 9) == 0) entry.hardware.pci = host.entry(pick(0, id)).hardware.pci;
            if (pick(0, 3) == 0) host.trained.insert(id);
        }
        if (pick(0, 4) == 0) host.survey.network = Network::roce;
        const Filters filters{.pins = parse_pins(any_pin(host.machine))};
        const Plan plan = host.plan(filters);
        const Plan guess = make_plan(host.machine, filters);
        RC_LOG() << described(host.machine, plan);
        for (AcceleratorId id = 0; id < plan.accelerators.size(); ++id) {
            const AcceleratorRails& own = plan.accelerators[id];
            RC_ASSERT(own.rails.empty() == guess.accelerators[id].rails.empty());
            const double sum = std::accumulate(own.weights.begin(), own.weights.end(), 0.0);
            RC_ASSERT(own.rails.empty() || std::abs(sum - 1) < 1e-6);
            for (const NicId rail : own.rails) {
                const Nic& nic = host.machine.nics[rail];
                RC_ASSERT(nic.state == PortState::up && nic.fault.empty());
            }
        }
    });
}

}  // namespace
}  // namespace ft::test
