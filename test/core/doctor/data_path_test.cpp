// Healthy machines of unusual shapes raise no alarm, and faults that only twins reveal do.
#include "core/doctor/report.hpp"
#include "test/core/doctor/fixture.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::uint16_t kernel_default_acs = 0x1d;

/// Two GPUs whose root ports have one lane, each with a data-direct function on its switch. Their
/// NICs are on root ports of their own. ACS is as rdma_topo sets it.
Machine grace_with_data_direct() {
    Machine machine;
    Health health{.libfabric_takes = {{Vendor::nvidia, true}}};
    const NodeId numa = machine.ensure_numa_node(0);
    const auto add = [&](NodeKind kind, NodeId parent, PciAddress address,
                         std::optional<std::uint16_t> acs, PciIdentity identity = {}) {
        const bool control = address.domain >= 8 && address.bus < 2;
        const PcieLink link{32000, control ? 1U : 16U};
        health.pci[address] = {machine.tree[parent].address, link, link, PciControls{acs},
                               "DMA-FQ"};
        return machine.tree.add(
            {.kind = kind, .parent = parent, .address = address, .identity = identity});
    };
    const auto root_port = [&](std::uint32_t domain, std::uint16_t acs) {
        const NodeId bridge = machine.tree.add({.kind = NodeKind::host_bridge, .parent = numa});
        return add(NodeKind::port, bridge, {domain, 0, 0, 0}, acs);
    };
    for (const std::uint32_t side : {0U, 1U}) {
        const std::uint32_t domain = 8 + side;
        const NodeId inner =
            add(NodeKind::pci_switch, root_port(domain, 0x1c), {domain, 1, 0, 0}, {});
        const NodeId second =
            add(NodeKind::function, add(NodeKind::port, inner, {domain, 2, 0, 0}, 0x19),
                {domain, 3, 0, 0}, {}, {0x15b3, 0x2100, 0x0801});
        const NodeId gpu =
            add(NodeKind::function, add(NodeKind::port, inner, {domain, 2, 1, 0}, 0x15),
                {domain, 4, 0, 0}, {}, h100);
        machine.accelerators.push_back({{domain, 4, 0, 0}, gpu});
        const PciAddress address{side, 1, 0, 0};
        Nic nic{.name = fmt::format("n{}", side),
                .node = add(NodeKind::function, root_port(side, kernel_default_acs), address, {},
                            connectx_ib),
                .pci = address,
                .network = Network::infiniband,
                .state = PortState::up,
                .data_direct = second};
        assume_provider_entries(nic, nic.name);
        machine.nics.push_back(nic);
    }
    machine.health = health;
    machine.normalize();
    return machine;
}

std::size_t times_in_report(const std::vector<Finding>& findings, const std::string& words) {
    std::size_t times = 0;
    for (const doctor::Paragraph& paragraph : doctor::findings_text(findings, true))
        times += paragraph.text.find(words) != std::string::npos ? 1U : 0U;
    return times;
}

TEST_F(Doctor, DataDirectNeedsItsOwnAcsBitsAndNoOtherPortCounts) {
    machine = grace_with_data_direct();
    EXPECT_EQ(all_alarms(), "");
    EXPECT_EQ(alarms("acs") + alarms("data-direct"), "");
    for (const char* const port : {"0008:00:00.0", "0008:02:00.0", "0008:02:01.0"}) {
        for (const std::uint16_t wrong : {kernel_default_acs, std::uint16_t{0}}) {
            machine = grace_with_data_direct();
            pci(port).controls->acs = wrong;
            EXPECT_EQ(alarms("acs"), "problem 0008:04:00.0") << port;
        }
    }
    EXPECT_THAT(said, HasSubstr("0008:02:01.0 has 0000000 and needs xx101x1"));
    EXPECT_THAT(said, HasSubstr("'pci=config_acs=xx111x0@0008:00:00.0;xx110x1@0008:02:00.0;"
                                "xx101x1@0008:02:01.0;xx111x0@0009:00:00.0;xx110x1@0009:02:00.0;"
                                "xx101x1@0009:02:01.0'"));
}

TEST_F(Doctor, LibfabricsWayToADataDirectNicIsJudgedToo) {
    machine = grace_with_data_direct();
    pci("0008:00:00.0").most.lanes = 16;  // no coherent link, so that way leads through the CPU
    EXPECT_EQ(alarms("acs"), "warning 0008:04:00.0");
    EXPECT_THAT(said, HasSubstr("ACS redirects its traffic with n0 at 0000:00:00.0;"));
    EXPECT_EQ(alarms("iommu"), "warning n0");
    pci("0008:02:00.0").controls->acs = 0;
    EXPECT_EQ(alarms("acs"), "problem 0008:04:00.0, warning 0008:04:00.0");
    pci("0000:00:00.0").controls->acs = 0;
    EXPECT_EQ(alarms("acs"), "problem 0008:04:00.0");
}

TEST_F(Doctor, AcsThatNowSuitsDataDirectIsAsExpected) {
    expected = machine = grace_with_data_direct();
    expected->health->pci.at({8, 2, 0, 0}).controls->acs = 0;
    EXPECT_EQ(all_alarms(), "");
    std::swap(machine, *expected);
    EXPECT_THAT(all_alarms(), HasSubstr("acs 0008:04:00.0"));
}

TEST_F(Doctor, ADataDirectFunctionThatOnlyTheVitalProductDataShowsMayBeOfNoUse) {
    machine = grace_with_data_direct();
    health().rdma = {{.name = "n0", .access = NodeAccess::granted},
                     {.name = "n1", .access = NodeAccess::granted, .data_direct = true}};
    EXPECT_EQ(alarms("data-direct"), "unknown 0008:04:00.0");
}

TEST_F(Doctor, AnOlderCaptureLacksTheDataDirectFunctionsPort) {
    machine = grace_with_data_direct();
    for (const std::uint8_t bus : {2, 3}) health().pci.erase({8, bus, 0, 0});
    EXPECT_EQ(alarms("acs"), "unknown 0008:04:00.0");
    pci("0008:02:01.0").controls->acs = kernel_default_acs;
    EXPECT_EQ(alarms("acs"), "problem 0008:04:00.0");
}

TEST_F(Doctor, AGpuWithACoherentLinkIsReachedLikeHostMemory) {
    machine = grace_with_data_direct();
    for (Nic& nic : machine.nics) nic.data_direct.reset();
    EXPECT_EQ(alarms("acs") + alarms("iommu"), "");
    pci("0008:00:00.0").most.lanes = 16;
    EXPECT_EQ(alarms("acs") + alarms("iommu"), "warning 0008:04:00.0warning n0");
}

TEST_F(Doctor, OneKernelArgumentHasEveryPortOnTheWayEvenIfItIsRightNow) {
    pci("10:01.0").controls->acs = kernel_default_acs;  // not on the way
    pci("12:00.0").controls->acs = pci("22:03.0").controls->acs = kernel_default_acs;
    pci("12:02.0").controls->acs = 0;
    EXPECT_EQ(alarms("acs"), "problem 0000:13:00.0, problem 0000:24:00.0");
    EXPECT_EQ(times_in_report(findings(), "disable_acs_redir"), 1U);
    EXPECT_THAT(said, HasSubstr("'pci=disable_acs_redir=0000:12:00.0;0000:12:02.0;0000:22:03.0'"));
}

TEST_F(Doctor, AnIntegratedGpuHasNoCardToReseatAndNoModuleToLoad) {
    health().peer_memory.clear();
    health().exports_dmabuf.begin()->second = false;
    pci("13:00.0") = {PciAddress::parse("10:01.0"), {2500, 1}, {32000, 16}, PciControls(), "none"};
    filters.exclude = NicPatterns("n0,n1");
    EXPECT_EQ(alarms("dma-buf"), "problem 0000:13:00.0");
    EXPECT_THAT(alarms("pcie-link"), HasSubstr("problem 0000:13:00.0"));
    pci("13:00.0").most = pci("10:01.0").most = {2500, 16};
    EXPECT_EQ(alarms("pcie-link") + alarms("peer-memory"), "");
    EXPECT_EQ(alarms("dma-buf"), "");
    EXPECT_THAT(said, HasSubstr("host memory"));
}

TEST_F(Doctor, AnAcceleratorsOwnPortsAreHeldOnlyAgainstItsTwins) {
    for (const Accelerator& gaudi : machine.accelerators) {
        for (const std::uint32_t port : {1U, 2U, 3U}) {
            machine.nics.push_back({.name = "own" + gaudi.pci.text(),
                                    .node = gaudi.node,
                                    .pci = gaudi.pci,
                                    .port = port,
                                    .network = Network::infiniband,
                                    .state = port < 3 ? PortState::up : PortState::down,
                                    .fault = "libfabric does not offer it"});
        }
    }
    EXPECT_EQ(all_alarms(), "");
    machine.nics.erase(machine.nics.begin(), machine.nics.begin() + 4);
    EXPECT_EQ(all_alarms(), "") << "it needs no NIC of the host";
    machine.nics[0].state = PortState::down;
    EXPECT_EQ(all_alarms(), "links 0000:13:00.0");
}

TEST_F(Doctor, AVirtualFunctionsLinkIsThatOfItsCard) {
    PciHealth& rail = pci("15:00.0");
    health().pci[PciAddress::parse("15:00.1").value()] = rail;
    rail.current = rail.most = {};
    EXPECT_EQ(alarms("pcie-link"), "");
    pci("15:00.1").current.lanes = 8;
    EXPECT_EQ(alarms("pcie-link"), "problem n0");
}

TEST_F(Doctor, RepresentorsAreNoLostPorts) {
    for (NicId rail = 0; rail < 4; ++rail) {
        const Nic physical = machine.nics[rail];
        machine.nics[rail].pci->function = 4;
        for (std::uint32_t port = 1; port <= 72; ++port) {
            machine.nics.push_back({.name = "pf" + physical.name,
                                    .node = physical.node,
                                    .pci = physical.pci,
                                    .port = port,
                                    .network = physical.network,
                                    .state = PortState::down,
                                    .fault = "libfabric does not offer it"});
        }
    }
    EXPECT_EQ(all_alarms(), "");
    machine.nics[0].state = PortState::down;
    EXPECT_EQ(alarms("port"), "problem n0");
}

TEST_F(Doctor, ASecondPortIsSpareUnlessOtherCardsUseTheirs) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics({.count = 2, .ports = 2, .state = PortState::up});
    machine = box.machine();
    machine.nics[1].state = PortState::down;
    EXPECT_EQ(alarms("port"), "warning n1");
    machine.nics[2].state = PortState::down;
    EXPECT_EQ(alarms("port"), "");
    machine.nics[2].state = PortState::initializing;
    EXPECT_EQ(alarms("port"), "warning n2");
}

TEST_F(Doctor, WhenACardsRailFailsItsSparePortIsNotBlamed) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(2).nics({.count = 2, .ports = 2, .state = PortState::up});
    machine = box.machine();
    for (const NicId id : {0U, 2U, 3U}) machine.nics[id].state = PortState::down;
    EXPECT_EQ(alarms("port"), "problem n3");
}

/// Two switches with two GPUs and two NICs each. The pod has the first switch's GPUs.
Machine pod_without(std::initializer_list<NicId> withheld) {
    TestMachine box;
    for (int bridge = 0; bridge < 2; ++bridge) box.numa(0).pci_switch().gpus(2).nics(2);
    Machine machine = box.machine();
    for (const Accelerator& gpu : machine.accelerators)
        machine.driver_devices.push_back(
            {.pci = gpu.pci, .accessible = machine.driver_devices.size() < 2});
    for (const NicId id : withheld) {
        machine.nics[id].inaccessible = true;
        machine.nics[id].fault = "its device node is missing";
    }
    return machine;
}

TEST_F(Doctor, APodsGpuThatTakesItsFartherNicIsNoAlarm) {
    machine = pod_without({1, 3});
    EXPECT_EQ(all_alarms(), "");
}

TEST_F(Doctor, APodThatWasGivenTheNeighbouringSwitchsNicsIsWarned) {
    machine = pod_without({0, 1});
    EXPECT_EQ(alarms("distance"), "warning 0000:03:00.0, warning 0000:04:00.0");
    EXPECT_THAT(said, HasSubstr("it was given NICs at NODE, not its own at PIX"));
}

TEST_F(Doctor, AFrontEndNicIsNotOnTheDatasWay) {
    TestMachine box;
    box.numa(0).gpus(4).nics({.count = 4, .gbps = 400, .state = PortState::up, .device = 1});
    box.numa(1).nics({.gbps = 200, .state = PortState::up, .device = 1});
    box.numa(1).nics({.gbps = 200, .state = PortState::down, .device = 2});
    machine = box.machine();
    EXPECT_EQ(all_alarms(), "");
}

TEST_F(Doctor, NicsThatDoNotDivideAreNoImbalanceButALostOneIs) {
    const auto flat = [&](unsigned gpus, unsigned nics) {
        TestMachine box;
        box.numa(0).pci_switch().gpus(gpus).nics(nics);
        machine = box.machine();
        return all_alarms();
    };
    EXPECT_EQ(flat(3, 4) + flat(3, 8) + flat(5, 8) + flat(7, 8) + flat(8, 9), "");
    EXPECT_THAT(flat(8, 15), HasSubstr("balance"));
    build(h100, Network::infiniband);
    machine.accelerators.pop_back();
    EXPECT_EQ(all_alarms(), "") << "three GPUs on two switches";
}

TEST_F(Doctor, AGpuWithoutItsTwinsNearNicIsFoundThoughASpareStandsIn) {
    const auto with_near_nics = [&](unsigned near, unsigned far) {
        TestMachine box;
        auto numa = box.numa(0);
        for (unsigned gpu = 0; gpu < 4; ++gpu) numa.host_bridge().gpus(1).nics(gpu < near ? 1 : 0);
        numa.host_bridge().nics(far);
        machine = box.machine();
        return all_alarms();
    };
    EXPECT_EQ(with_near_nics(4, 0), "");
    EXPECT_EQ(with_near_nics(3, 1), "distance " + machine.accelerators[3].pci.text());
}

TEST_F(Doctor, OneRailForEveryTwoGpusIsADesign) {
    TestMachine box;
    for (const unsigned node : {0U, 1U}) {
        box.numa(node).host_bridge().pci_switch().gpus(1).nics(1);
        box.numa(node).host_bridge().pci_switch().gpus(1);
    }
    machine = box.machine();
    EXPECT_EQ(all_alarms(), "");
}

TEST_F(Doctor, APodIsJudgedByWhatItWasGiven) {
    for (AcceleratorId id = 0; id < 4; ++id) {
        const PciAddress address = machine.accelerators[id].pci;
        machine.driver_devices.push_back({.pci = address, .alias = address, .accessible = true});
    }
    expected = machine;
    for (const NicId id : {0U, 1U, 2U}) {
        machine.driver_devices[id].accessible = false;
        machine.nics[id].inaccessible = true;
        machine.nics[id].fault = "it cannot be opened";
        health().rdma[id].access = NodeAccess::missing;
    }
    machine.nics[0].state = PortState::down;
    pci("13:00.0").current.lanes = 4;
    machine.interconnect->links = {{machine.accelerators[3].pci, {}, LinkKind::nvlink, 18}};
    EXPECT_EQ(all_alarms(), "");
    for (const Finding& finding : findings()) EXPECT_NE(finding.device.name, "0000:13:00.0");
    pci("22:03.0").controls->acs = kernel_default_acs;
    EXPECT_EQ(alarms("acs"), "problem 0000:24:00.0");
    EXPECT_THAT(said, Not(HasSubstr("pci="))) << "it would lack the other tenants' ports";
    machine.nics = expected->nics;
    pci("12:00.0").controls->acs = kernel_default_acs;
    EXPECT_EQ(alarms("acs"), "problem 0000:24:00.0");
    EXPECT_THAT(said, HasSubstr("=0000:12:00.0;0000:22:03.0'")) << "a job that has all NICs";
}

TEST_F(Doctor, AGpuWithFewerLinksThanItsTwinsIsNamed) {
    using Pairs = std::vector<std::array<unsigned, 3>>;  // from, to (4 for the switches), count
    const auto linked = [&](const Pairs& pairs) {
        machine.interconnect->links.clear();
        for (const auto& [from, to, count] : pairs) {
            machine.interconnect->links.push_back(
                {machine.accelerators[from].pci,
                 to < 4 ? std::optional(machine.accelerators[to].pci) : std::nullopt,
                 LinkKind::nvlink, count});
        }
        return alarms("links");
    };
    EXPECT_EQ(linked({{0, 4, 18}, {1, 4, 18}, {2, 4, 18}, {3, 4, 18}}), "");
    EXPECT_EQ(linked({{0, 4, 18}, {1, 4, 17}, {3, 4, 18}}),
              "warning 0000:14:00.0, problem 0000:23:00.0");
    EXPECT_THAT(said, HasSubstr("over NVLink it has 17 links, but others 18"));
    machine.accelerators[2].has_mig_instance = true;
    EXPECT_EQ(alarms("links"), "warning 0000:14:00.0, warning 0000:23:00.0");
    EXPECT_EQ(linked({{0, 4, 18}, {1, 4, 0}, {2, 4, 18}, {3, 4, 9}}),
              "problem 0000:14:00.0, problem 0000:24:00.0");
    EXPECT_EQ(linked({{0, 1, 3}, {0, 2, 4}, {0, 3, 4}, {1, 2, 4}, {1, 3, 4}, {2, 3, 4}}),
              "warning 0000:13:00.0, warning 0000:14:00.0");
    EXPECT_EQ(linked({{0, 1, 4}, {0, 2, 4}, {1, 2, 4}}), "problem 0000:24:00.0");
    EXPECT_EQ(linked({{0, 1, 4}, {2, 3, 4}, {0, 2, 1}}), "") << "an uneven layout";
    EXPECT_EQ(linked({{0, 1, 12}}), "") << "one bridge";
    machine.accelerators.pop_back();
    EXPECT_EQ(linked({{0, 1, 12}}), "") << "the third card has no partner";
}

TEST_F(Doctor, LinksOfUnknownCountAreComparedByTheirRate) {
    for (const Accelerator& gpu : machine.accelerators)
        machine.interconnect->links.push_back({gpu.pci, {}, LinkKind::nvlink, {}, gbps(3600)});
    machine.interconnect->links[2].bandwidth = gbps(3400);
    EXPECT_EQ(alarms("links"), "warning 0000:23:00.0");
}

TEST_F(Doctor, APortsTwinsAreBoardsOfItsKindEvenWithoutIds) {
    TestMachine box;
    box.numa(0).gpus(1).nics({.count = 2, .gbps = 400, .link_gbps = 504, .state = PortState::up});
    box.numa(0).nics({.count = 2, .gbps = 200, .link_gbps = 252, .state = PortState::up});
    machine = box.machine();
    EXPECT_EQ(alarms("port"), "");
    machine.nics[1].line_rate = gbps(200);
    EXPECT_EQ(alarms("port"), "warning n1");
}

TEST_F(Doctor, ALinkOfABondOrAPlaneCanBeDownOrSlow) {
    machine.nics[0].members = {{"p0", Tree::root, PortState::up, gbps(200)},
                               {"p1", Tree::root, PortState::up, gbps(200)}};
    EXPECT_EQ(alarms("port"), "");
    machine.nics[0].members[0].line_rate = gbps(100);
    EXPECT_EQ(alarms("port"), "warning n0");
    machine.nics[0].members[1].state = PortState::down;
    EXPECT_EQ(alarms("port"), "warning n0");
    EXPECT_THAT(said, HasSubstr("its link p1 is down"));
}

TEST_F(Doctor, ALimitedPartitionKeyIsAProblemWithoutAFullOne) {
    for (Nic& nic : machine.nics) nic.partition_keys = {0x7fff, 0x8001};
    EXPECT_EQ(alarms("partition"), "");
    machine.nics[2].partition_keys = {0x7fff};
    EXPECT_EQ(alarms("partition"), "problem n2");
    EXPECT_THAT(said, HasSubstr("limited partition key (0x7fff)"));
    for (Nic& nic : machine.nics) nic.partition_keys = {0x7fff};
    EXPECT_EQ(alarms("partition"), "problem n0, problem n1, problem n2, problem n3");
}

TEST_F(Doctor, ARailThatLostItsAddressIsAProblem) {
    build(h100, Network::roce);
    machine.nics[1].link_local = true;
    EXPECT_EQ(alarms("port"), "problem n1");
    for (Nic& nic : machine.nics) nic.link_local = true;
    EXPECT_EQ(alarms("port"), "") << "as hosts that are cabled to each other";
}

}  // namespace
}  // namespace ft::test
