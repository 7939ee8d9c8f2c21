#include <gmock/gmock.h>

#include "test/support/test_machine.hpp"
#include "topo/plan/ways.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

TEST(Rails, TwoGpusUnderASwitchGetDifferentNics) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(2);
    const Plan plan = box.plan();
    EXPECT_THAT(shares(plan), ElementsAre("n0", "n1"));
    EXPECT_EQ(names(plan, plan.closest(1)), "n0 n1");
}

TEST(Rails, NicsThatDoNotDivideAreSharedUnlessWholeOnesReachTheRate) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(3);
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0 n1 n2", "n0 n1 n2"));
    TestMachine narrow;
    narrow.numa(0).pci_switch().gpus(2, 100).nics(3);
    EXPECT_THAT(shares(narrow.plan()), ElementsAre("n0 n1", "n2"));
}

TEST(Rails, SharesAreEvenByBandwidthNotByCount) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics({2, 200}).nics({1, 400});
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0 n1", "n2"));
}

TEST(Rails, ThePortsOfACardStayTogether) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(1).nics({.ports = 2}).nics(1);
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0 n3", "n1 n2"));
}

TEST(Rails, EvennessComesBeforeKeepingACardTogether) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics({.ports = 2});
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0", "n1"));
}

TEST(Rails, WithTooFewEachTakesTheFewestThatLoadAllEqually) {
    const auto share = [](unsigned gpus, unsigned nics) {
        TestMachine box;
        box.numa(0).pci_switch().gpus(gpus).nics(nics);
        return shares(box.plan());
    };
    EXPECT_THAT(share(4, 2), ElementsAre("n0", "n0", "n1", "n1"));
    EXPECT_THAT(share(3, 2), ElementsAre("n0 n1", "n0 n1", "n0 n1"));
    EXPECT_THAT(share(6, 4), ElementsAre("n0 n1", "n0 n1", "n0 n1", "n2 n3", "n2 n3", "n2 n3"));
}

TEST(Rails, AGpuWithNoNicOnItsSwitchSharesWithinItsNode) {
    TestMachine box;
    auto numa = box.numa(0);
    numa.pci_switch().gpus(1);
    numa.pci_switch().gpus(1).nics({.ports = 2});
    box.numa(1).pci_switch().nics(2);
    const Plan plan = box.plan();
    EXPECT_THAT(shares(plan), ElementsAre("n0 n1", "n0 n1"));
}

TEST(Rails, AFarGpuTakesAFreeNicAndLeavesTheNearGpusAlone) {
    TestMachine box;
    auto numa = box.numa(0);
    numa.pci_switch().gpus(1);
    numa.pci_switch().gpus(1).nics(1);
    numa.pci_switch().nics(1);
    EXPECT_THAT(shares(box.plan()), ElementsAre("n1", "n0"));
}

TEST(Rails, FarGpusShareInSetsAsLargeAsTheNearOnesHave) {
    TestMachine box;
    auto numa = box.numa(0);
    numa.pci_switch().gpus(2);
    numa.pci_switch().gpus(1).nics(2);
    numa.pci_switch().gpus(1).nics(2);
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0 n1", "n2 n3", "n0 n1", "n2 n3"));
}

TEST(Rails, FarGpusGoToTheNicsOfNeighbouringNodes) {
    TestMachine box;
    box.numa(2).gpus(1);
    box.numa(1).gpus(1);
    box.numa(0).gpus(1).nics(1);
    box.numa(3).gpus(1).nics(1);
    EXPECT_THAT(shares(box.plan()), ElementsAre("n1", "n0", "n0", "n1"));
}

TEST(Rails, ASlowNicStaysWhereItsGpuDoesNoBetterWithoutIt) {
    const auto rails_with_uplinks_of = [](unsigned uplink_gbps) {
        TestMachine box;
        for (const unsigned rate : {100U, 400U, 400U, 400U})
            box.numa(0).pci_switch(uplink_gbps).gpus(1).nics({.gbps = rate});
        return shares(box.plan())[0];
    };
    EXPECT_EQ(rails_with_uplinks_of(500), "n1 n2 n3");
    EXPECT_EQ(rails_with_uplinks_of(64), "n0");
}

TEST(Rails, ThePackageComesBeforeTheMachine) {
    TestMachine box;
    box.package().numa(0).host_bridge().nics(1);
    auto package = box.package();
    package.numa(1).host_bridge().gpus(1);
    package.numa(2).host_bridge().nics(1);
    EXPECT_THAT(shares(box.plan()), ElementsAre("n1"));
}

TEST(Rails, AMachineWithoutNicsIsAnAnswer) {
    TestMachine box;
    box.numa(0).gpus(1);
    const Plan plan = box.plan();
    EXPECT_FALSE(plan.fabric);
    EXPECT_THAT(shares(plan), ElementsAre(""));
    EXPECT_THAT(host_shares(plan), ElementsAre(""));
}

TEST(Rails, SharedNicsAreDealtByBandwidth) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(6).nics({2, 400}).nics({2, 200});
    EXPECT_THAT(shares(box.plan()),
                ElementsAre("n0 n2", "n0 n2", "n0 n2", "n1 n3", "n1 n3", "n1 n3"));
}

TEST(Rails, ANicWeighsWhatItsWayLetsThrough) {
    TestMachine box;
    auto place = box.numa(0).pci_switch().gpus(2);
    place.nics({1, 400});
    place.pci_switch(200).nics({1, 400});
    place.pci_switch(200).nics({1, 400});
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0", "n1 n2"));
}

TEST(Rails, AnAcceleratorGoesByTheDataDirectFunctionAndHostMemoryByTheNicsOwn) {
    TestMachine box;
    box.numa(0).host_bridge().nics({.gbps = 800, .link_gbps = 500});
    box.numa(1).host_bridge().nics({.gbps = 800, .link_gbps = 500});
    const NodeId first = box.numa(0).host_bridge().pci_switch(15).gpus(1, 1000).function(1000);
    const NodeId second = box.numa(1).host_bridge().pci_switch(15).gpus(1, 1000).function(1000);
    Machine machine = box.machine();
    machine.nics[0].data_direct = second;
    machine.nics[1].data_direct = first;
    const Plan plan = make_plan(machine, {});
    EXPECT_THAT(shares(plan), ElementsAre("n1", "n0"));
    EXPECT_THAT(host_shares(plan), ElementsAre("n0", "n1"));
    const NodeId gpu = machine.accelerators[0].node;
    EXPECT_EQ(direct_way(machine, plan, gpu, 1).value().path, Path::pix);
    EXPECT_EQ(direct_way(machine, plan, gpu, 1).value().rate, gbps(800));
    EXPECT_FALSE(direct_way(machine, plan, gpu, 0));
    // libfabric's way leads through the CPU, and the one-lane link to that is only for control.
    EXPECT_EQ(path_to(machine, gpu, 1), Path::sys);
    EXPECT_EQ(plan.accelerators[0].expected, gbps(500));
    EXPECT_EQ(rail_rate(machine, plan, machine.numa_nodes[1].node, 1), gbps(500));
}

TEST(Rails, TheClosestScopeGivesEachAllBelowItsHome) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(2);
    box.numa(0).pci_switch().nics(1);
    EXPECT_THAT(shares(box.plan({.scope = parse_scope(" Closest")})),
                ElementsAre("n0 n1", "n0 n1"));
}

TEST(Loss, TheAcceleratorsOfAHomeShareWhatIsLeft) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(4);
    const auto all = ElementsAre("n1 n2 n3", "n1 n2 n3");
    EXPECT_THAT(shares(box.plan({.exclude = NicPatterns("n0")})), all);
    Machine machine = box.machine();
    machine.nics[0].state = PortState::down;
    machine.nics[0].line_rate = gbps(10);  // as a driver reports a port without a link
    machine.nics[0].fault = "libfabric does not offer it";
    machine.nics[0].provider_entries.clear();
    const Plan plan = make_plan(machine, {});
    EXPECT_THAT(shares(plan), all);
    EXPECT_THAT(plan.accelerators[0].added, ElementsAre(2, 3));
    EXPECT_THAT(plan.accelerators[1].added, ElementsAre(1));
}

TEST(Loss, NothingIsAddedWhereTheWorkingRailsReachTheRate) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2, 100).nics(4);
    EXPECT_THAT(shares(box.plan({.exclude = NicPatterns("n0")})), ElementsAre("n1", "n2 n3"));
}

TEST(Loss, UncabledSecondPortsLeaveWholeNics) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(4).nics({.count = 2, .ports = 2});
    EXPECT_THAT(shares(box.plan({.exclude = NicPatterns("n1,n3")})),
                ElementsAre("n0", "n0", "n2", "n2"));
}

/// Two switches with two GPUs and four NICs each, of which the process may open the first GPU.
Machine machine_with_one_open_gpu() {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics(4);
    box.numa(0).pci_switch().gpus(2).nics(4);
    Machine machine = box.machine();
    for (const Accelerator& gpu : machine.accelerators)
        machine.driver_devices.push_back(
            {.pci = gpu.pci, .accessible = machine.driver_devices.empty()});
    return machine;
}

TEST(Allocation, APodsNicsGoToItsAccelerators) {
    Machine machine = machine_with_one_open_gpu();
    for (NicId id = 2; id < 8; ++id) {
        machine.nics[id].inaccessible = true;
        machine.nics[id].fault = "its device node is missing";
    }
    for (const char* const include : {"", "n0,n1"}) {
        const Plan plan = make_plan(machine, {.include = NicPatterns(include)});
        EXPECT_EQ(shares(plan)[0], "n0 n1");
        EXPECT_FALSE(plan.serves(1));
        EXPECT_FALSE(plan.accelerators[1].rails.empty());
        EXPECT_THAT(plan.users()[1], ElementsAre(0));
    }
}

TEST(Allocation, AcceleratorsThatWouldShareTakeAnIdleNicOfTheirNode) {
    const auto pods_shares = [](unsigned gpus, unsigned numa_of_other_nic,
                                unsigned its_gbps = 100) {
        TestMachine box;
        box.numa(0).pci_switch().gpus(gpus).nics(2);
        box.numa(numa_of_other_nic).pci_switch().gpus(1).nics({.count = 2, .gbps = its_gbps});
        Machine machine = box.machine();
        for (const Accelerator& gpu : machine.accelerators) {
            machine.driver_devices.push_back(
                {.pci = gpu.pci, .accessible = machine.driver_devices.size() < gpus});
        }
        for (const NicId id : {1U, 3U}) {
            machine.nics[id].inaccessible = true;
            machine.nics[id].fault = "its device node is missing";
        }
        Names all = shares(make_plan(machine, {}));
        all.pop_back();
        return all;
    };
    EXPECT_THAT(pods_shares(1, 0), ElementsAre("n0"));
    EXPECT_THAT(pods_shares(2, 0), ElementsAre("n0", "n2"));
    EXPECT_THAT(pods_shares(4, 0), ElementsAre("n0", "n0", "n2", "n2"));
    EXPECT_THAT(pods_shares(2, 0, 40), ElementsAre("n0 n2", "n0 n2"));
    EXPECT_THAT(pods_shares(2, 1), ElementsAre("n0", "n0"));
}

TEST(Allocation, WithAllNicsOpenThePlanIsTheWholeMachines) {
    Machine machine = machine_with_one_open_gpu();
    EXPECT_THAT(shares(make_plan(machine, {})), ElementsAre("n0 n1", "n2 n3", "n4 n5", "n6 n7"));
    // A slow NIC would be no rail anyway.
    machine.nics[7].line_rate = gbps(10);
    machine.nics[7].inaccessible = true;
    machine.nics[7].fault = "its device node is missing";
    EXPECT_TRUE(make_plan(machine, {}).serves(1));
}

}  // namespace
}  // namespace ft::test
