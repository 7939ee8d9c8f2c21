#include "topo/plan/ways.hpp"

#include <gmock/gmock.h>

#include "test/support/test_machine.hpp"

namespace ft::test {
namespace {

/// What the first accelerator's rails carry together.
std::optional<Bandwidth> rate_of_first_gpu(const Machine& machine) {
    const Plan plan = make_plan(machine, {});
    return total_rate(machine, plan, machine.accelerators[0].node, plan.accelerators[0].rails);
}

TEST(Rates, ARailIsCappedByItsNarrowestLinkAndASumByTheSharedOnes) {
    TestMachine box;
    box.numa(0).gpus(1, 1000);
    box.numa(0).pci_switch(250).nics({.count = 2, .gbps = 400});
    box.numa(0).pci_switch(500).nics({.gbps = 400});
    const Machine machine = box.machine();
    EXPECT_EQ(rail_rate(machine, box.plan(), machine.accelerators[0].node, 0), gbps(250));
    EXPECT_EQ(rate_of_first_gpu(machine), gbps(650));
}

TEST(Rates, AnIdleLinkOrAControlLinkIsNoLimit) {
    const auto rate_with = [](double gigatransfers, unsigned lanes, bool on_a_switch) {
        TestMachine box;
        auto place = on_a_switch ? box.numa(0).pci_switch() : box.numa(0).host_bridge();
        box.builder().accelerator(box.builder().function(place.node(), {9, 1, 0, 0},
                                                         {0x10de, 0x2330, 0x0302},
                                                         Bandwidth::pcie(gigatransfers, lanes)));
        place.nics({.gbps = 400});
        return rate_of_first_gpu(box.machine());
    };
    EXPECT_EQ(rate_with(2.5, 16, true), gbps(400));
    EXPECT_EQ(rate_with(16, 1, false), gbps(400));
    EXPECT_EQ(rate_with(16, 1, true), Bandwidth::pcie(16, 1));
    EXPECT_EQ(rate_with(8, 4, false), Bandwidth::pcie(8, 4));
}

TEST(Rates, ALinkOnTheWayDoesNotStandInForAnUnknownSpeed) {
    TestMachine box;
    box.numa(0).gpus(1, 500).nics({.gbps = 0});
    EXPECT_EQ(rate_of_first_gpu(box.machine()), std::nullopt);
}

TEST(Rates, ABondOverTwoCardsHasBothTheirLinks) {
    TestMachine box;
    auto place = box.numa(0).pci_switch().gpus(1).nics({.gbps = 400, .link_gbps = 126});
    const NodeId second = place.function(252);
    Machine machine = box.machine();
    Nic& bond = machine.nics[0];
    bond.members = {{"a", bond.node, PortState::up, gbps(200)},
                    {"b", second, PortState::up, gbps(200)}};
    EXPECT_EQ(rate_of_first_gpu(machine), gbps(326));
    bond.members[1].state = PortState::down;
    EXPECT_EQ(rate_of_first_gpu(machine), gbps(126));
}

}  // namespace
}  // namespace ft::test
