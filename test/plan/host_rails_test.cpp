#include <gmock/gmock.h>

#include "test/support/test_machine.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

TestMachine two_root_ports(unsigned uplink_gbps, const Cards& cards) {
    TestMachine box;
    auto host = box.numa(0).host_bridge();
    host.pci_switch(uplink_gbps).nics(cards);
    host.pci_switch(uplink_gbps).nics(cards);
    return box;
}

TEST(HostRails, EachRootPortGivesNoMoreThanItCanFeed) {
    const Plan plan = two_root_ports(500, {.count = 4, .gbps = 200, .link_gbps = 250}).plan();
    EXPECT_THAT(host_shares(plan), ElementsAre("n0 n1 n4 n5"));
    EXPECT_EQ(plan.numa_nodes[0].closest.size(), 8U);
}

TEST(HostRails, ASlowRootPortStillGivesOne) {
    EXPECT_THAT(host_shares(two_root_ports(50, {.count = 2, .link_gbps = 200}).plan()),
                ElementsAre("n0 n2"));
}

TEST(HostRails, BothPortsOfACardFitItsLink) {
    EXPECT_THAT(host_shares(two_root_ports(200, {.ports = 2, .link_gbps = 200}).plan()),
                ElementsAre("n0 n1 n2 n3"));
}

TEST(HostRails, ThereIsNoCapWhereALinkOrASpeedIsUnknown) {
    EXPECT_THAT(host_shares(two_root_ports(0, {.count = 2, .link_gbps = 200}).plan()),
                ElementsAre("n0 n1 n2 n3"));
    EXPECT_THAT(host_shares(two_root_ports(100, {.count = 2, .gbps = 0}).plan()),
                ElementsAre("n0 n1 n2 n3"));
}

TEST(HostRails, AGen5LinkFeedsExactlyTwoGen4Links) {
    MachineBuilder builder;
    const NodeId bridge = builder.pci_switch(builder.numa_node(0), 1, Bandwidth::pcie(32, 16));
    for (std::uint8_t bus = 2; bus < 5; ++bus) {
        builder.nic(builder.function(bridge, {0, bus, 0, 0}, {}, Bandwidth::pcie(16, 16)),
                    Network::efa, std::to_string(bus), {});
    }
    EXPECT_THAT(host_shares(make_plan(builder.build(), {})), ElementsAre("2 3"));
}

TEST(HostRails, ATargetReplacesTheCapAndIsSpreadOverTheRootPorts) {
    const TestMachine box = two_root_ports(100, {.count = 4, .link_gbps = 100});
    EXPECT_THAT(host_shares(box.plan({.host_target = gbps(1)})), ElementsAre("n0"));
    EXPECT_THAT(host_shares(box.plan({.host_target = gbps(300)})), ElementsAre("n0 n1 n4"));
    EXPECT_EQ(box.plan({.host_target = gbps(9000)}).numa_nodes[0].rails.size(), 8U);
}

TEST(HostRails, ANodeWithoutNicsGetsTheNearest) {
    TestMachine box;
    box.numa(0).host_bridge().nics(1);
    box.numa(1).host_bridge().nics(1);
    box.numa(2);
    Machine machine = box.machine();
    EXPECT_THAT(host_shares(make_plan(machine, {})), ElementsAre("n0", "n1", "n0 n1"));
    machine.numa_latency = {{{2, 0}, 32}, {{2, 1}, 16}};
    EXPECT_THAT(host_shares(make_plan(machine, {})), ElementsAre("n0", "n1", "n1"));
}

TEST(HostRails, NicsOfUnknownLocalityServeEveryNode) {
    TestMachine box;
    box.numa(0);
    box.numa(1);
    box.root().host_bridge().nics(1);
    EXPECT_THAT(host_shares(box.plan()), ElementsAre("n0", "n0"));
}

TEST(HostRails, NicsBehindAGpusControlLinkDoNotServeHostMemory) {
    TestMachine box;
    auto numa = box.numa(0);
    numa.host_bridge().pci_switch(16).gpus(1, 500).nics(
        {.count = 2, .gbps = 400, .network = Network::efa, .link_gbps = 500});
    numa.host_bridge().pci_switch(500).nics(
        {.count = 2, .gbps = 200, .network = Network::efa, .link_gbps = 250});
    const Plan plan = box.plan();
    EXPECT_THAT(shares(plan), ElementsAre("n0 n1"));
    EXPECT_THAT(host_shares(plan), ElementsAre("n2 n3"));
    EXPECT_EQ(names(plan, plan.numa_nodes[0].closest), "n2 n3");
    EXPECT_THAT(host_shares(box.plan({.exclude = NicPatterns("n[23]")})), ElementsAre("n0"));
}

TEST(HostRails, TheClosestScopeLiftsTheCap) {
    EXPECT_THAT(
        host_shares(
            two_root_ports(50, {.count = 2, .link_gbps = 200}).plan({.scope = Scope::closest})),
        ElementsAre("n0 n1 n2 n3"));
}

}  // namespace
}  // namespace ft::test
