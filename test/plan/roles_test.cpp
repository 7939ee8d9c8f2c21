#include <gmock/gmock.h>

#include "test/support/test_machine.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint16_t connectx = 0x1021;
constexpr std::uint16_t bluefield = 0xa2dc;

Cards roce_cards(unsigned count, unsigned rate, std::uint16_t device) {
    return {.count = count, .gbps = rate, .network = Network::roce, .device = device};
}

/// On each of two nodes: two GPUs, two rails and a front-end NIC, all equally near.
TestMachine flat_server(const Cards& front_end = roce_cards(1, 200, bluefield)) {
    TestMachine box;
    for (unsigned node = 0; node < 2; ++node)
        box.numa(node).nics(roce_cards(2, 400, connectx)).nics(front_end).gpus(2);
    return box;
}

/// Eight switches, each with a GPU and its rail. `extra` sits on the first.
TestMachine switched_server(const Cards& rail, const Cards& extra) {
    TestMachine box;
    auto first = box.numa(0).pci_switch().gpus(1).nics(rail);
    for (int gpu = 1; gpu < 8; ++gpu) box.numa(0).pci_switch().gpus(1).nics(rail);
    first.nics(extra);
    return box;
}

TEST(SideNics, AFrontEndOfAnotherModelServesNeitherGpusNorHostMemory) {
    for (const unsigned rate : {200U, 400U, 800U}) {
        const Plan plan = flat_server(roce_cards(1, rate, bluefield)).plan();
        EXPECT_THAT(shares(plan), ElementsAre("n0", "n1", "n3", "n4"));
        EXPECT_THAT(host_shares(plan), ElementsAre("n0 n1", "n3 n4"));
        EXPECT_EQ(plan.nics[2].verdict, Verdict::side);
        EXPECT_THAT(plan.nics[2].reason,
                    HasSubstr("which are 4 ports with the PCI id 15b3:1021 at 400 Gb/s"));
    }
}

TEST(SideNics, AStorageNicDoesNotGoToAGpuThatSharesARail) {
    TestMachine box;
    for (int pair = 0; pair < 4; ++pair) {
        box.numa(0).pci_switch().gpus(1).nics(roce_cards(1, 400, connectx));
        box.numa(0).pci_switch().gpus(1);
    }
    box.numa(0).nics(roce_cards(1, 200, 0x101d));
    EXPECT_THAT(shares(box.plan()), ElementsAre("n0", "n0", "n1", "n1", "n2", "n2", "n3", "n3"));
}

TEST(SideNics, AnotherRateAloneCountsOnlyIfTheRailsAreCompleteWithoutIt) {
    const Cards rail = roce_cards(1, 400, bluefield);
    EXPECT_EQ(switched_server(rail, roce_cards(1, 200, bluefield)).plan().nics[8].verdict,
              Verdict::side);
    TestMachine degraded;
    degraded.numa(0).gpus(8).nics(roce_cards(7, 400, connectx)).nics(roce_cards(1, 200, connectx));
    EXPECT_EQ(degraded.plan().usable_nics().size(), 8U);
}

TEST(SideNics, ARailThatTrainedTooLowDoesNotLetTheFrontEndIn) {
    Machine machine = flat_server().machine();
    machine.nics[0].line_rate = gbps(200);
    EXPECT_EQ(usable(make_plan(machine, {})), "n0 n1 n3 n4");

    machine =
        switched_server(roce_cards(1, 400, connectx), roce_cards(4, 200, bluefield)).machine();
    machine.nics[0].line_rate = gbps(200);
    EXPECT_EQ(usable(make_plan(machine, {})), "n0 n1 n2 n3 n4 n5 n6 n7");
}

TEST(SideNics, ARailAtTheFrontEndsRateIsToldFromItByItsPlace) {
    Machine machine =
        switched_server(roce_cards(1, 400, connectx), roce_cards(1, 200, connectx)).machine();
    machine.nics[3].line_rate = gbps(200);
    EXPECT_EQ(usable(make_plan(machine, {})), "n0 n1 n2 n3 n4 n5 n6 n7");
}

TEST(SideNics, AFrontEndWithTwoPortsOnEachCardIsOutnumberedByCards) {
    for (const unsigned rate : {200U, 400U}) {
        Cards front_end = roce_cards(1, rate, bluefield);
        front_end.ports = 2;
        EXPECT_EQ(usable(flat_server(front_end).plan()), "n0 n1 n4 n5");
    }
    TestMachine faster;
    faster.numa(0).gpus(4).nics(roce_cards(4, 200, bluefield));
    faster.numa(0).nics(
        {.count = 2, .gbps = 400, .network = Network::roce, .ports = 2, .device = connectx});
    EXPECT_EQ(faster.plan().usable_nics().size(), 8U);
}

TEST(SideNics, ALostRailDoesNotCountWithAFrontEndOfItsModel) {
    Cards front_end = roce_cards(1, 200, connectx);
    front_end.ports = 2;
    Machine machine = flat_server(front_end).machine();
    machine.nics[0].state = PortState::down;
    for (const unsigned reported : {0U, 40U, 200U, 400U}) {
        machine.nics[0].line_rate = gbps(reported);
        EXPECT_EQ(usable(make_plan(machine, {})), "n1 n4 n5") << reported;
    }
}

TEST(SideNics, AFasterFrontEndNeitherSlowsTheRailsNorWinsTheFabric) {
    const Cards rail{.gbps = 100, .device = connectx};
    EXPECT_EQ(usable(switched_server(rail, {.count = 2, .gbps = 400, .device = bluefield}).plan()),
              "n0 n1 n2 n3 n4 n5 n6 n7");
    EXPECT_EQ(switched_server(rail, roce_cards(2, 400, bluefield)).plan().fabric->network,
              Network::infiniband);
}

TEST(SideNics, ANicThatAloneServesANodesGpusIsARailAndAWarningSaysSo) {
    TestMachine box = flat_server(roce_cards(0, 0, 0));
    box.numa(2).gpus(1).nics(roce_cards(1, 200, bluefield));
    const Plan plan = box.plan();
    EXPECT_EQ(shares(plan)[4], "n4");
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("n4 may lead to another network")));
}

/// As a DGX: the storage NIC is of the rails' own kind, but on no GPU's switch.
TEST(SideNics, AFarNicOfTheRailsKindStaysSideAndWarnsOnlyWhereAGpuReachesIt) {
    TestMachine box = switched_server(roce_cards(1, 400, connectx), roce_cards(0, 0, 0));
    box.numa(0).host_bridge().nics(roce_cards(1, 400, connectx));
    Machine machine = box.machine();
    EXPECT_THAT(make_plan(machine, {}).warnings, IsEmpty());
    machine.nics[0].state = PortState::down;
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(shares(plan)[0], "n1 n2 n3 n4 n5 n6 n7");
    EXPECT_EQ(plan.nics[0].role, Role::rail);
    EXPECT_EQ(plan.nics[8].role, Role::side);
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("n8 may be on the rails' network")));
}

TEST(SideNics, ANicOfTheRailsKindOnAnOuterSwitchIsSideToo) {
    TestMachine box;
    auto outer = box.numa(0).pci_switch();
    for (int gpu = 0; gpu < 2; ++gpu) outer.pci_switch().gpus(1).nics(1);
    outer.nics(1);
    EXPECT_THAT(shares(box.plan({.exclude = NicPatterns("n0")})), ElementsAre("n1", "n1"));
}

TEST(SideNics, TheUserThenTheNetworkThenTheGuessDecide) {
    Machine machine = flat_server().machine();
    const auto judged = [&](const Filters& filters = {}) {
        const NicUse use = make_plan(machine, filters).nics[2];
        return std::string(name_of(use.role)) + " by " + name_of(use.evidence);
    };
    EXPECT_EQ(judged(), "side by guess");
    EXPECT_EQ(judged({.pins = parse_pins("0=n2")}), "rail by user");
    for (Nic& nic : machine.nics) nic.subnet = "192.0.2.0/24";
    EXPECT_EQ(judged(), "rail by network");
    EXPECT_EQ(judged({.exclude = NicPatterns("n2")}), "side by user");
    machine.nics[2].line_rate = gbps(25);
    EXPECT_EQ(judged(), "side by guess");
}

TEST(SideNics, OnlyAChosenPrefixOfInfiniBandIsEvidenceAlsoInASnapshot) {
    for (const auto& [prefix, role] : {std::pair("fe80:0000:0000:0000", Role::side),
                                       std::pair("fec0:0000:0000:0001", Role::rail)}) {
        Machine machine = switched_server({.device = connectx}, {.device = bluefield}).machine();
        for (Nic& nic : machine.nics) nic.subnet = prefix;
        EXPECT_EQ(make_plan(machine, {}).nics[8].role, role);
        EXPECT_EQ(make_plan(read_snapshot(write_snapshot(machine)), {}).nics[8].role, role);
    }
}

TEST(SideNics, AFrontEndFillsNoHoleWhereTheRailsSwitchesHaveNoRoomForIt) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(1);
    box.numa(0)
        .pci_switch()
        .gpus(1)
        .nics(roce_cards(1, 400, connectx))
        .nics(roce_cards(1, 200, connectx));
    for (int gpu = 2; gpu < 8; ++gpu)
        box.numa(0).pci_switch().gpus(1).nics(roce_cards(1, 400, connectx));
    EXPECT_EQ(box.plan().nics[1].role, Role::side);
}

TEST(SideNics, TooFewOrTooEvenlyMatchedPortsDecideNothing) {
    TestMachine three;
    three.numa(0).gpus(3).nics(roce_cards(3, 400, connectx)).nics(roce_cards(1, 400, bluefield));
    EXPECT_EQ(three.plan().usable_nics().size(), 4U);
    TestMachine five;
    five.numa(0).gpus(1).nics(roce_cards(5, 400, connectx)).nics(roce_cards(3, 400, bluefield));
    EXPECT_EQ(five.plan().usable_nics().size(), 8U);
}

TEST(SideNics, OnboardPortsDoNotOustTheOneFastCard) {
    for (const Network network : {Network::roce, Network::infiniband}) {
        TestMachine box;
        box.numa(0).gpus(2).nics(
            {.gbps = 25, .network = Network::roce, .ports = 4, .device = 0x1015});
        box.numa(0).nics({.gbps = 100, .network = network, .device = connectx});
        EXPECT_EQ(usable(box.plan()), "n4");
    }
}

TEST(SideNics, LostRailsStillCountWhateverRateTheyReport) {
    Machine machine = flat_server().machine();
    EXPECT_EQ(usable(make_plan(machine, {.exclude = NicPatterns("n[013]")})), "n4");
    for (const NicId id : {0U, 1U}) {
        machine.nics[id].state = PortState::down;
        machine.nics[id].line_rate = gbps(40 * id);
    }
    EXPECT_EQ(usable(make_plan(machine, {})), "n3 n4");
}

TEST(SideNics, VirtualFunctionsAndUncabledPortsDoNotMakeAFrontEndNumerous) {
    Cards front_end = roce_cards(1, 200, bluefield);
    front_end.ports = 8;
    Machine virtualised = flat_server(front_end).machine();
    Machine uncabled = virtualised;
    for (NicId id = 0; id < uncabled.nics.size(); ++id) {
        const PciAddress address = *uncabled.nics[id].pci;
        virtualised.nics[id].physical_port = address.slot().text();
        if (address.function == 0) continue;
        uncabled.nics[id].pci->function = 1;
        uncabled.nics[id].port = address.function;
        uncabled.nics[id].state = PortState::down;
        uncabled.nics[id].line_rate = gbps(40);
    }
    EXPECT_EQ(usable(make_plan(virtualised, {})), "n0 n1 n10 n11");
    EXPECT_EQ(usable(make_plan(uncabled, {})), "n0 n1 n10 n11");
}

TEST(SideNics, AnAcceleratorsOwnPortsAreNotCounted) {
    TestMachine box;
    box.numa(0).gpus(1).nics(roce_cards(1, 100, connectx));
    const NodeId gpu = box.machine().accelerators[0].node;
    for (std::uint32_t port = 1; port <= 8; ++port)
        box.builder().nic(gpu, Network::roce, "own", gbps(100)).port = port;
    EXPECT_TRUE(box.plan().nics[8].usable());
}

TEST(SideNics, AFrontEndsAddressDoesNotOustUnconfiguredRails) {
    Machine machine = flat_server().machine();
    for (const NicId id : {0U, 1U, 3U, 4U}) machine.nics[id].link_local = true;
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(usable(plan), "n0 n1 n3 n4");
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("link-local")));
}

TEST(SideNics, TheUserOverrulesTheGuess) {
    const Plan included = flat_server().plan({.include = NicPatterns("n[25]")});
    EXPECT_THAT(shares(included), ElementsAre("n2", "n2", "n5", "n5"));
    EXPECT_THAT(included.warnings, IsEmpty());
    EXPECT_EQ(usable(flat_server().plan({.pins = parse_pins("0=n2")})), "n0 n1 n2 n3 n4");
}

TEST(SideNics, WithoutAnyRailTheyServeWithAWarningAndKeepTheirRole) {
    Machine machine = flat_server().machine();
    for (const NicId id : {0U, 1U, 3U, 4U}) {
        machine.tree.set_link(machine.nics[id].node, gbps(504).value());
        machine.nics[id].state = PortState::down;
        machine.nics[id].line_rate = gbps(40);  // as the driver reports a port without a link
    }
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(usable(plan), "n2 n5");
    EXPECT_EQ(plan.nics[0].role, Role::rail);
    EXPECT_EQ(plan.nics[2].role, Role::side);
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("front-end or storage")));
}

TEST(SideNics, AKindThatIsWhollyExcludedHasNoSay) {
    TestMachine box;
    box.numa(0).gpus(4).nics({.count = 4, .device = connectx}).nics(roce_cards(2, 400, bluefield));
    const Plan plan = box.plan({.exclude = NicPatterns("n[45]")});
    EXPECT_EQ(plan.nics[0].role, Role::rail);
    EXPECT_THAT(plan.warnings, IsEmpty());
}

TEST(SideNics, SeveralRailsThatTrainedTooLowStayRails) {
    Machine machine = switched_server(roce_cards(1, 400, connectx), roce_cards(0, 0, 0)).machine();
    for (const NicId id : {0U, 1U, 4U}) machine.nics[id].line_rate = gbps(200);
    EXPECT_EQ(make_plan(machine, {}).usable_nics().size(), 8U);
}

TEST(SideNics, UncabledSecondPortsDoNotWinTheFabric) {
    Machine machine =
        switched_server({.gbps = 200, .network = Network::roce, .ports = 2}, {.count = 0})
            .machine();
    for (NicId id = 1; id < 16; id += 2) {
        machine.nics[id].network = Network::infiniband;
        if (id > 1) machine.nics[id].state = PortState::down;
    }
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(usable(plan), "n0 n2 n4 n6 n8 n10 n12 n14");
    EXPECT_THAT(plan.warnings, IsEmpty());
}

TEST(SideNics, ASurplusPortOfTheRailsKindOnASwitchIsACloseGuess) {
    const Cards rail = roce_cards(1, 400, connectx);
    EXPECT_THAT(switched_server(rail, rail).plan().warnings,
                ElementsAre(HasSubstr("n0 and n8 may lead to another network")));
}

}  // namespace
}  // namespace ft::test
