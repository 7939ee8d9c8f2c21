#include <gmock/gmock.h>

#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Fabric, TheMostBandwidthWinsAndTheOthersSayWhy) {
    TestMachine box;
    box.numa(0)
        .nics({4, 25, Network::efa})
        .nics({1, 200, Network::roce})
        .nics({1, 800, Network::ip});
    const Plan plan = box.plan();
    EXPECT_EQ(usable(plan), "n4");
    EXPECT_EQ(plan.fabric->provider, Provider::verbs);
    EXPECT_EQ(plan.nics[0].reason, "it is on EFA, and the rails are on RoCE");
}

TEST(Fabric, WhereSpeedsAreUnknownTheMostNicsWin) {
    TestMachine box;
    box.numa(0).nics({1, 400, Network::infiniband}).nics({2, 0, Network::roce});
    EXPECT_EQ(usable(box.plan()), "n1 n2");
}

TEST(Fabric, OneUnknownSpeedDoesNotHandTheChoiceToManySlowNics) {
    TestMachine box;
    box.numa(0).nics({1, 400}).nics({1, 0}).nics({3, 25, Network::roce});
    EXPECT_EQ(usable(box.plan()), "n0 n1");
}

TEST(Fabric, ATieGoesToTheEarlierNetwork) {
    TestMachine box;
    box.numa(0)
        .nics({.network = Network::roce})
        .nics(1)
        .nics({.network = Network::omnipath})
        .nics({.network = Network::slingshot});
    EXPECT_EQ(usable(box.plan()), "n3");
    EXPECT_EQ(usable(box.plan({.exclude = NicPatterns("n3")})), "n2");
    EXPECT_EQ(usable(box.plan({.exclude = NicPatterns("n[23]")})), "n1");
}

TEST(Fabric, UsablePortsSplitTheirCardsLink) {
    TestMachine box;
    box.numa(0).nics({.gbps = 200, .ports = 2, .link_gbps = 250});
    EXPECT_EQ(box.plan().nics[0].bandwidth, gbps(125));
    EXPECT_EQ(box.plan({.exclude = NicPatterns("n1")}).nics[0].bandwidth, gbps(200));
}

TEST(Fabric, SlowNicsAreMeasuredAgainstTheSpeedThatCarriesMost) {
    TestMachine box;
    box.numa(0).nics({1, 800}).nics({5, 200}).nics({1, 80}).nics({1, 79}).nics({1, 0});
    const Plan plan = box.plan({.include = NicPatterns("*")});
    EXPECT_EQ(usable(plan), "n0 n1 n2 n3 n4 n5 n6 n8");
    EXPECT_EQ(plan.nics[7].reason, "it is slow: 79 Gb/s is under 40% of the rails' 200 Gb/s");
}

TEST(Fabric, DownPortsStayListedAndDoNotVote) {
    TestMachine box;
    box.numa(0)
        .nics({.count = 2, .state = PortState::down})
        .nics({.state = PortState::initializing})
        .nics({.network = Network::roce});
    const Plan plan = box.plan();
    EXPECT_EQ(usable(plan), "n3");
    EXPECT_EQ(plan.nics[0].verdict, Verdict::down);
    EXPECT_THAT(plan.nics[2].reason, HasSubstr("subnet manager"));
}

TEST(Fabric, WithoutRdmaHardwareComesFirstAndLoopbackLast) {
    TestMachine box;
    box.numa(0).nics({.network = Network::ip});
    box.builder().nic(Tree::root, Network::ip, "docker0", {});
    box.builder().nic(Tree::root, Network::ip, "lo", {}).backing = Backing::loopback;
    EXPECT_EQ(usable(box.plan()), "n0");
    EXPECT_EQ(box.plan().fabric->provider, Provider::tcp);
    EXPECT_EQ(box.plan({.provider = ProviderChoice("^tcp")}).fabric->provider, Provider::sockets);
    EXPECT_EQ(usable(box.plan({.exclude = NicPatterns("n0")})), "docker0");
    EXPECT_EQ(usable(box.plan({.exclude = NicPatterns("n0,docker*")})), "lo");
}

class Filter : public testing::Test {
protected:
    Filter() {
        MachineBuilder builder;
        const auto add = [&](const char* address, Network network, const char* name) {
            builder.nic(builder.function(Tree::root, PciAddress::parse(address).value(), {}, {}),
                        network, name, {});
        };
        add("0a:00.0", Network::infiniband, "mlx5_1");
        add("e3:00.0", Network::infiniband, "mlx5_10");
        add("e4:00.0", Network::efa, "rdmap0");
        add("e5:00.0", Network::ip, "eth0");
        machine = builder.build();
    }

    [[nodiscard]] std::string included(const char* list) const {
        return usable(make_plan(machine, {.include = NicPatterns(list)}));
    }
    [[nodiscard]] std::string through(const char* provider) const {
        return usable(make_plan(machine, {ProviderChoice(provider)}));
    }

    Machine machine;
};

TEST_F(Filter, MatchesWholeNamesGlobsDomainsAndAddresses) {
    EXPECT_EQ(included("mlx5_1"), "mlx5_1");
    EXPECT_EQ(included("mlx5_1:1"), "mlx5_1");
    EXPECT_EQ(included("mlx5_*"), "mlx5_1 mlx5_10");
    EXPECT_EQ(included("rdmap0-rdm"), "rdmap0");
    EXPECT_EQ(included(" 0A:00.0 , 00000000:E3:00.0"), "mlx5_1 mlx5_10");
    EXPECT_EQ(included("0000:E3:*"), "mlx5_10");
    EXPECT_EQ(included("*0"), "rdmap0");  // by name: mlx5_1's address also ends in 0
}

TEST_F(Filter, ExcludeWinsOverInclude) {
    const Plan plan =
        make_plan(machine, {.include = NicPatterns("mlx5_*"), .exclude = NicPatterns("mlx5_1")});
    EXPECT_EQ(usable(plan), "mlx5_10");
    EXPECT_EQ(plan.nics[0].reason, "the exclude filter names it");
    EXPECT_EQ(plan.nics[3].reason, "the include filter does not name it");
}

TEST_F(Filter, EachOneThatMatchesNothingIsReported) {
    const Plan plan = make_plan(
        machine, {ProviderChoice("cxi"), NicPatterns("eth0,ib7"), NicPatterns("ff:00.0")});
    EXPECT_THAT(plan.warnings, ElementsAre("the include filter 'ib7' matches no NIC",
                                           "the exclude filter 'ff:00.0' matches no NIC",
                                           "the provider filter 'cxi' matches no NIC"));
    EXPECT_EQ(plan.nics[3].reason, "the provider filter 'cxi' leaves it out");
    EXPECT_FALSE(plan.fabric);
}

TEST_F(Filter, ProvidersAreSpelledAsForFiInfo) {
    EXPECT_EQ(through("EFA"), "rdmap0");
    EXPECT_EQ(through("verbs;ofi_rxm"), "mlx5_1 mlx5_10");
    EXPECT_EQ(through("ofi_rxm"), "mlx5_1 mlx5_10");
    EXPECT_EQ(through("tcp,efa"), "rdmap0");
    EXPECT_EQ(through("^verbs,psm3,efa,shm"), "eth0");
    EXPECT_THAT(error_of([] { const ProviderChoice choice("verb"); }),
                HasSubstr("choose from efa, cxi"));
}

TEST(Fabric, ASlowPortDoesNotTakeItsFastSiblingWithIt) {
    TestMachine box;
    box.numa(0).nics({.count = 2, .gbps = 400}).nics({.gbps = 200, .ports = 2, .link_gbps = 252});
    Machine machine = box.machine();
    machine.nics[3].line_rate = gbps(25);
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(usable(plan), "n0 n1 n2");
    EXPECT_EQ(plan.nics[2].bandwidth, gbps(200));
}

TEST(Fabric, AnAddressGlobMayLeaveOutDomain0) {
    TestMachine box;
    box.numa(0).nics(2);
    EXPECT_EQ(usable(box.plan({.exclude = NicPatterns("02:00.*")})), "n1");
}

TEST_F(Filter, MatchesTheNicsWithinASubnet) {
    machine.nics[0].subnet = "fe80:0000:0000:00ab";
    machine.nics[0].ip_subnet = "10.1.128.0/24";
    machine.nics[1].ip_subnet = "10.1.127.0/24";
    machine.nics[3].ip_subnet = "fd00:1:2::/64";
    EXPECT_EQ(included("10.1.0.0/16"), "mlx5_1 mlx5_10");
    EXPECT_EQ(included("10.1.128.0/17"), "mlx5_1");
    EXPECT_EQ(included("10.1.127.9/24"), "mlx5_10");
    EXPECT_EQ(included("10.1.127.0/25"), "") << "the NIC's own address is not known";
    EXPECT_EQ(included("FD00:1::/32"), "eth0");
    EXPECT_EQ(included("FE80:0000:0000:00AB"), "mlx5_1");
    for (const char* const bad : {"10.1.0.0/33", "10.1/16", "10.1.0.0/", "eth0/8"})
        EXPECT_THAT(error_of([&] { const NicPatterns list(bad); }), HasSubstr("not a subnet"));
}

TEST_F(Filter, AnAddressIsAnsweredWithItsSubnet) {
    machine.nics[0].ip_subnet = "10.1.128.0/24";
    machine.nics[3].ip_subnet = "fd00:1:2::/64";
    const Plan plan =
        make_plan(machine, {.exclude = NicPatterns("10.1.128.7,fd00:1:2::/80,10.2.0.1")});
    EXPECT_THAT(plan.warnings, ElementsAre(testing::EndsWith("or the whole subnet 10.1.128.0/24"),
                                           testing::EndsWith("or the whole subnet fd00:1:2::/64"),
                                           "the exclude filter '10.2.0.1' matches no NIC"));
}

TEST(NicNames, EveryLabelFindsItsNicAgain) {
    TestMachine box;
    box.numa(0).nics(3);
    box.builder().nic(Tree::root, Network::ip, "", {});
    Machine machine = box.machine();
    machine.nics.insert(machine.nics.begin(), machine.nics[0]);
    machine.nics[1].port = 2;
    machine.nics[2].name.clear();
    machine.nics.insert(machine.nics.begin() + 2, machine.nics[2]);
    machine.nics[3].port = 2;
    const Plan plan = make_plan(machine, {});
    EXPECT_EQ(label_of(machine, plan, 1), "n0:2");
    for (NicId id = 0; id < machine.nics.size(); ++id) {
        const std::string label = label_of(machine, plan, id);
        EXPECT_EQ(find_nic(machine, plan, label), id) << label;
        EXPECT_THAT(make_plan(machine, {.include = NicPatterns(label)}).usable_nics(),
                    ElementsAre(id));
    }
}

TEST(Isolated, ALinkLocalPortIsARailOnlyWhereNoPortIsSound) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(1).nics({.network = Network::roce});
    box.numa(0).nics({.network = Network::roce}).nics({.network = Network::ip});
    Machine machine = box.machine();
    machine.nics[0].link_local = true;
    const Plan plan = make_plan(machine, {});
    EXPECT_THAT(shares(plan), ElementsAre("n1"));
    EXPECT_EQ(plan.nics[0].verdict, Verdict::isolated);
    EXPECT_THAT(plan.nics[0].reason, HasSubstr("link-local"));
    machine.nics[1].subnet = "169.254.0.0/16";
    EXPECT_EQ(usable(make_plan(machine, {})), "n0 n1");
}

TEST(Isolated, ALinkLocalInterfaceIsNoRailBesideAConfiguredOne) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(1).nics({.network = Network::ip});
    box.builder().nic(Tree::root, Network::ip, "eth0", {});
    box.builder().nic(Tree::root, Network::ip, "lo", {}).backing = Backing::loopback;
    Machine machine = box.machine();
    machine.nics[0].ip_link_local = true;
    EXPECT_EQ(usable(make_plan(machine, {})), "eth0");
    EXPECT_EQ(usable(make_plan(machine, {.exclude = NicPatterns("eth0")})), "n0");
}

TEST(Isolated, AConfiguredVirtualFunctionStandsForItsLinkLocalPort) {
    TestMachine box;
    box.numa(0).nics({.network = Network::roce, .ports = 2});
    Machine machine = box.machine();
    for (Nic& nic : machine.nics) nic.physical_port = "one";
    machine.nics[0].link_local = true;
    EXPECT_EQ(usable(make_plan(machine, {})), "n1");
}

TEST(Isolated, ALimitedMemberComesLast) {
    TestMachine box;
    box.numa(0).nics(3);
    Machine machine = box.machine();
    machine.nics[0].partition_keys = {0x7fff};
    machine.nics[1].partition_keys = {0x7fff, 0x8001};
    EXPECT_EQ(usable(make_plan(machine, {})), "n1 n2");
    EXPECT_EQ(usable(make_plan(machine, {.exclude = NicPatterns("n[12]")})), "n0");
}

TEST(Isolated, AnNvswitchsManagementFunctionIsNeverARail) {
    TestMachine box;
    box.numa(0).gpus(1).nics(1);
    Machine machine = box.machine();
    machine.nics[0].manages_nvswitch = true;
    const Plan plan =
        make_plan(machine, {.include = NicPatterns("n0"), .pins = parse_pins("0=n0")});
    EXPECT_EQ(usable(plan), "");
    EXPECT_THAT(plan.nics[0].reason, HasSubstr("NVSwitch"));
}

}  // namespace
}  // namespace ft::test
