#include "core/unweighted.hpp"

#include <gmock/gmock.h>

#include "test/support/test_machine.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

TEST(Unweighted, AnAddedNicIsGivenOnlyWhereEvenStripingGains) {
    TestMachine sliver;
    sliver.numa(0).pci_switch().gpus(1).nics({.gbps = 400});
    sliver.numa(0).gpus(1).nics({.gbps = 360});
    const Plan plan = sliver.plan({.include = NicPatterns("*")});
    EXPECT_EQ(shares(plan)[1], "n0 n1");
    EXPECT_EQ(names(plan, even_rails(plan.accelerators[1])), "n1");

    TestMachine uneven;
    uneven.numa(0).pci_switch().gpus(2).nics(3);
    for (const AcceleratorRails& own : uneven.plan().accelerators)
        EXPECT_THAT(even_rails(own), ElementsAre(0, 1, 2));
}

TEST(Unweighted, PairingByPositionGetsNoNicOfAnotherSubnetBesideItsOwn) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(4);
    Machine machine = box.machine();
    machine.nics[0].state = PortState::down;
    EXPECT_THAT(positional_rails(make_plan(machine, {}), 0), ElementsAre(1, 2, 3));
    for (NicId id = 0; id < 4; ++id)
        machine.nics[id].subnet = "fec0:0000:0000:000" + std::to_string(id);
    EXPECT_THAT(positional_rails(make_plan(machine, {}), 0), ElementsAre(1));
    machine.nics[1].state = PortState::down;
    EXPECT_THAT(positional_rails(make_plan(machine, {}), 0), ElementsAre(2, 3));
}

TEST(Unweighted, AKnownWiringDecidesWhetherPairingByPositionGetsAnAddedNic) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(4);
    Machine machine = box.machine();
    machine.nics[0].state = PortState::down;
    const auto rails = [&](const char* wiring) {
        return positional_rails(make_plan(machine, {.wiring = parse_wiring(wiring)}), 0);
    };
    EXPECT_THAT(rails("isolated"), ElementsAre(1));
    EXPECT_THAT(rails("subnets"), ElementsAre(1, 2, 3));
    for (NicId id = 0; id < 4; ++id)
        machine.nics[id].subnet = "fec0:0000:0000:000" + std::to_string(id);
    EXPECT_THAT(rails("subnets"), ElementsAre(1));
    EXPECT_THAT(rails("routed"), ElementsAre(1, 2, 3));
    EXPECT_THAT(rails("isolated,routed"), ElementsAre(1));
}

TEST(Unweighted, SingleRailsAreBalancedAndALossMovesNoWorkingOne) {
    TestMachine box;
    for (int gpu = 0; gpu < 5; ++gpu) box.numa(0).pci_switch().gpus(1).nics(1);
    const Plan plan = box.plan({.exclude = NicPatterns("n0,n1")});
    EXPECT_THAT(single_rails(box.machine(), plan, [](NicId) { return true; }),
                ElementsAre(2, 3, 2, 3, 4));
}

}  // namespace
}  // namespace ft::test
