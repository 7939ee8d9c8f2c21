#include "core/doctor/checks.hpp"

#include <set>

#include "test/core/doctor/fixture.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

TEST_F(Doctor, EveryCheckIsQuietOnASoundMachine) {
    std::set<std::string> checks;
    for (const Finding& finding : findings()) {
        EXPECT_EQ(finding.diagnosis.status, Status::ok) << finding.diagnosis.what;
        checks.insert(finding.check);
    }
    EXPECT_EQ(join({checks.begin(), checks.end()}, " "),
              "access acs ats balance distance dma-buf dropped iommu libfabric locality memlock "
              "pcie-link peer-memory port rails");
}

TEST_F(Doctor, AFabricThatLosesTheChoiceByBeingDownIsAProblem) {
    for (Nic& nic : machine.nics) nic.state = PortState::initializing;
    machine.nics[3].state = PortState::up;
    machine.nics[3].network = Network::roce;
    EXPECT_EQ(alarms("port"), "problem n0, problem n1, problem n2");
}

TEST_F(Doctor, CardsWithoutADriverAreAProblemWithTheModuleToLoad) {
    for (Nic& nic : machine.nics)
        nic = {
            .node = nic.node, .pci = nic.pci, .network = nic.network, .fault = "it has no device"};
    EXPECT_THAT(alarms("access"), HasSubstr("problem"));
    EXPECT_THAT(said, HasSubstr("modprobe"));
}

TEST_F(Doctor, WithoutFactsTheChecksThatNeedThemSayUnknown) {
    machine.health.reset();
    const std::set<std::string> of_the_plan{"balance",  "distance", "dropped",
                                            "locality", "port",     "rails"};
    for (const Finding& finding : findings()) {
        EXPECT_EQ(finding.diagnosis.status,
                  of_the_plan.contains(finding.check) ? Status::ok : Status::unknown)
            << finding.check;
    }
}

TEST_F(Doctor, AnEmptyMachineIsNoProblem) {
    machine = {};
    EXPECT_EQ(findings().size(), 1U);
    EXPECT_EQ(alarms("dropped"), "");
}

TEST_F(Doctor, AFileThatMayLackDevicesDoesNotPassForComplete) {
    machine.missing_devices = "it was saved without I/O";
    EXPECT_EQ(alarms("dropped"), "unknown host");
}

TEST_F(Doctor, ADroppedDeviceIsNamed) {
    machine.dropped.push_back({0x10000, 1, 0, 0});
    EXPECT_EQ(alarms("dropped"), "problem 10000:01:00.0");
}

TEST_F(Doctor, UnknownLocalityIsAWarningAndMakesTheDistanceUnknown) {
    machine.tree.move(machine.accelerators[0].node, Tree::root);
    EXPECT_EQ(alarms("locality"), "warning 0000:13:00.0");
    EXPECT_EQ(alarms("distance"), "unknown 0000:13:00.0");
}

TEST_F(Doctor, RailsAreMissedWhereThereAreNoneOrOnlyIp) {
    filters.exclude = NicPatterns("*");
    EXPECT_EQ(alarms("rails"), all_gpus("problem"));
    filters = {};
    build(h100, Network::ip);
    health().memlock_bytes = 0;
    EXPECT_EQ(alarms("rails"), all_gpus("warning"));
    EXPECT_EQ(alarms("memlock"), "");
}

TEST_F(Doctor, SharedRailsAreUnevenOnlyBesideUnsharedOnes) {
    filters.exclude = NicPatterns("n0");
    EXPECT_EQ(alarms("balance"), "warning 0000:13:00.0, warning 0000:14:00.0");
    EXPECT_THAT(said, HasSubstr("200 Gb/s, but others get 400"));
    filters.exclude = NicPatterns("n0,n2");
    EXPECT_EQ(alarms("balance"), "");
}

TEST_F(Doctor, RailsAreFarAcrossNodesOrBesideNearerOnes) {
    filters.exclude = NicPatterns("n0,n1");
    EXPECT_EQ(alarms("distance"), "warning 0000:13:00.0, warning 0000:14:00.0");
    filters = {};
    for (const NicId id : {0U, 1U})
        machine.tree.move(machine.nics[id].node, machine.numa_nodes[0].node);
    EXPECT_EQ(alarms("distance"), "warning 0000:13:00.0, warning 0000:14:00.0");
    for (const NicId id : {2U, 3U})
        machine.tree.move(machine.nics[id].node, machine.numa_nodes[1].node);
    EXPECT_EQ(alarms("distance"), "");
}

TEST_F(Doctor, ANicThatCannotBeOpenedIsAProblemUnlessAPodWasGivenOthers) {
    machine.nics[0].fault = "libfabric does not offer it";
    EXPECT_EQ(alarms("access"), "problem n0");
    health().rdma[0].access = NodeAccess::missing;
    EXPECT_EQ(alarms("access"), "warning n0");
    EXPECT_THAT(said, HasSubstr("/dev/infiniband/uverbs0 is missing"));
    health().rdma[0].unfit = true;
    EXPECT_EQ(alarms("access"), "");
    for (Nic& nic : machine.nics) nic.fault = "it cannot be opened";
    health().rdma[1].access = NodeAccess::denied;
    health().rdma[2] = {"n2"};
    EXPECT_EQ(alarms("access"), "problem n1, problem n2, problem n3");
    EXPECT_THAT(said,
                testing::AllOf(HasSubstr("uverbs1 may not"), HasSubstr("modprobe ib_uverbs")));
}

TEST_F(Doctor, APortThatIsDownIsAProblemUnlessItIsSpareOrLeftOut) {
    machine.nics[1].state = PortState::down;
    machine.nics[1].fault = "libfabric does not offer it";
    health().rdma[1].ports = {{1, "Polling"}};
    machine.nics[2].state = PortState::initializing;
    EXPECT_EQ(alarms("port"), "problem n1, problem n2");
    EXPECT_THAT(said, testing::AllOf(HasSubstr("down (Polling)"), HasSubstr("subnet manager")));
    EXPECT_EQ(alarms("access"), "");
    filters.exclude = NicPatterns("n2");
    EXPECT_EQ(alarms("port"), "problem n1");
    machine.nics[1].network = Network::roce;
    EXPECT_EQ(alarms("port"), "");
    machine.nics[1].network = Network::infiniband;
    machine.nics[1].pci = PciAddress::parse("15:00.1");
    EXPECT_EQ(alarms("port"), "");
}

TEST_F(Doctor, APortIsSlowBesideItsLike) {
    machine.nics[3].line_rate = gbps(100);
    machine.nics[0].state = PortState::unknown;
    EXPECT_EQ(alarms("port"), "unknown n0, problem n3");
    machine.nics[0].state = PortState::up;
    machine.nics[3].line_rate = gbps(200);
    EXPECT_EQ(alarms("port"), "problem n3");
    machine.nics[2].line_rate = gbps(200);
    EXPECT_EQ(alarms("port"), "warning n2, warning n3") << "half of them may be meant so";
    filters.exclude = NicPatterns("n2");
    EXPECT_EQ(alarms("port"), "warning n3") << "and so may one of three";
}

TEST_F(Doctor, ALinkBelowWhatBothEndsCanDoIsAProblem) {
    pci("15:00.0").current.megatransfers = 16000;
    pci("21:00.0").current.lanes = 8;
    pci("13:00.0").current = {2500, 8};
    EXPECT_EQ(alarms("pcie-link"), "problem 0000:13:00.0, problem n0, problem switch 0000:21:00.0");
    EXPECT_THAT(said, HasSubstr("runs at Gen4 x16 (252 Gb/s); it and the port 0000:12:02.0 can do "
                                "Gen5 x16 (504 Gb/s); it carries 252 Gb/s instead of 504"));
    machine.nics[0].line_rate = gbps(200);
    EXPECT_THAT(alarms("pcie-link"), HasSubstr("warning n0"));
}

TEST_F(Doctor, AnIdleGpuAndAnOlderSlotAreHealthy) {
    for (const Accelerator& gpu : machine.accelerators)
        health().pci.at(gpu.pci).current.megatransfers = 2500;
    pci("15:00.0").current = pci("12:02.0").most = {16000, 8};
    EXPECT_EQ(alarms("pcie-link"), "");
    // As the switch inside an AMD GPU, this one now leads to no rail.
    filters.exclude = NicPatterns("n2,n3");
    pci("21:00.0").current.megatransfers = 2500;
    EXPECT_EQ(alarms("pcie-link"), "");
    pci("12:02.0").most = {};
    EXPECT_EQ(alarms("pcie-link"), "unknown n0");
}

TEST_F(Doctor, AGpuThatIsSlowerThanItsTwinsOrThanAnIdleOneIsNotKnownToBeSound) {
    pci("13:00.0").current.megatransfers = 2500;
    EXPECT_EQ(alarms("pcie-link"), "unknown 0000:13:00.0");
    for (const Accelerator& gpu : machine.accelerators)
        health().pci.at(gpu.pci).current.megatransfers = 8000;
    EXPECT_EQ(alarms("pcie-link"), all_gpus("unknown"));
    EXPECT_THAT(said, HasSubstr("its link runs at Gen3 x16 (126 Gb/s); it may be idle"));
}

TEST_F(Doctor, IpRailsOfOneSubnetMustEachCarryTheirOwnTraffic) {
    build(h100, Network::ip);
    for (Nic& nic : machine.nics) nic.ip_subnet = nic.name == "n3" ? "10.1.0.0/24" : "10.0.0.0/24";
    health().nics = {{.name = "n0", .routes_own_address = true},
                     {.name = "n1", .routes_own_address = false}};
    EXPECT_EQ(alarms("route"), "warning n1, unknown n2");
}

TEST_F(Doctor, AcsCountsOnlyOnThePath) {
    pci("10:01.0").controls->acs = 0x001d;
    pci("12:01.0").controls->acs = 0x0011;
    EXPECT_EQ(alarms("acs"), "");
    pci("12:00.0").controls->acs = 0x0004;
    pci("22:03.0").controls->acs = 0x0008;
    EXPECT_EQ(alarms("acs"), "problem 0000:13:00.0, problem 0000:24:00.0");
    EXPECT_THAT(said, HasSubstr("pci=disable_acs_redir=0000:12:00.0"));
}

TEST_F(Doctor, AcsOnARouteThroughTheCpuIsOnlyAWarning) {
    filters.exclude = NicPatterns("n0,n1");
    pci("12:00.0").controls->acs = 0x001d;
    EXPECT_EQ(alarms("acs"), "");
    pci("10:01.0").controls->acs = 0x001d;
    EXPECT_EQ(alarms("acs"), "warning 0000:13:00.0, warning 0000:14:00.0");
}

TEST_F(Doctor, AcsIsNoAlarmInAVirtualMachineAndUnknownToAPlainUser) {
    pci("12:00.0").controls->acs = 0x001d;
    health().virtual_machine = true;
    EXPECT_EQ(alarms("acs"), "");
    EXPECT_THAT(said, HasSubstr("ACS redirects its traffic with n0 at 0000:12:00.0"));
    for (auto& [address, device] : health().pci) device.controls.reset();
    EXPECT_EQ(alarms("acs"), all_gpus("unknown"));
    EXPECT_EQ(alarms("ats"), "unknown n0, unknown n1, unknown n2, unknown n3");
}

TEST_F(Doctor, AtsIsMissedOnlyUnderAcs) {
    pci("15:00.0").controls->ats = 0;
    EXPECT_EQ(alarms("ats"), "");
    pci("12:02.0").controls->acs = 0x005d;
    EXPECT_EQ(alarms("ats"), "warning n0");
    EXPECT_EQ(alarms("acs"), "problem 0000:13:00.0");
    pci("15:00.0").controls->ats = 0x8000;
    EXPECT_EQ(alarms("ats") + alarms("acs"), "");
}

TEST_F(Doctor, OnlyTheNicsOwnPortNeedsToPassItsAtsRequests) {
    pci("15:00.0").controls->ats = 0x8000;
    pci("12:00.0").controls->acs = 0x001d;
    pci("12:02.0").controls->acs = 0x005d;
    EXPECT_EQ(alarms("acs"), "");
    std::swap(pci("12:00.0").controls, pci("12:02.0").controls);
    EXPECT_EQ(alarms("acs"), "problem 0000:13:00.0");
}

TEST_F(Doctor, AnIommuThatTranslatesIsAWarning) {
    pci("15:00.0").iommu = "DMA-FQ";
    pci("16:00.0").iommu = "none";
    pci("25:00.0").iommu = "";
    EXPECT_EQ(alarms("iommu"), "warning n0, unknown n2");
}

TEST_F(Doctor, ADataDirectFunctionMustBelongToARail) {
    const PciAddress function{0, 0x17, 0, 0};
    machine.tree.add({.kind = NodeKind::function,
                      .parent = machine.tree[machine.accelerators[0].node].parent,
                      .address = function,
                      .identity = {0x15b3, 0x2100, 0x0801}});
    machine.accelerators.erase(machine.accelerators.begin() + 1);
    EXPECT_EQ(alarms("data-direct"), "unknown 0000:13:00.0");
    for (RdmaHealth& device : health().rdma) device.data_direct = false;
    EXPECT_EQ(alarms("data-direct"), "warning 0000:13:00.0");
    health().rdma[2].data_direct_function = function;
    EXPECT_EQ(alarms("data-direct"), "warning 0000:13:00.0");
    EXPECT_THAT(said, HasSubstr("belongs to n2"));
    std::swap(health().rdma[0].data_direct_function, health().rdma[2].data_direct_function);
    EXPECT_EQ(alarms("data-direct"), "");
    EXPECT_THAT(said, HasSubstr("its rail has a data-direct function"));
}

TEST_F(Doctor, EitherPeerMemoryOrDmabufWillDo) {
    health().peer_memory = {"amdkfd", "efa_nv_peermem"};
    EXPECT_EQ(alarms("peer-memory") + alarms("dma-buf"), "");
    health().exports_dmabuf.begin()->second = false;
    health().exports_dmabuf.erase(machine.accelerators[3].pci);
    EXPECT_EQ(alarms("dma-buf"), "problem 0000:13:00.0, unknown 0000:24:00.0");
    health().rdma_dmabuf = false;
    EXPECT_EQ(alarms("peer-memory"), all_gpus("problem"));
    EXPECT_THAT(said, HasSubstr("modprobe nvidia_peermem"));
    health().peer_memory = {"nv_mem"};
    EXPECT_EQ(alarms("peer-memory") + alarms("dma-buf"), "");
}

TEST_F(Doctor, EachFabricHasItsOwnPeerMemory) {
    build(h100, Network::efa);
    health().rdma_dmabuf = false;
    EXPECT_EQ(alarms("peer-memory"), all_gpus("problem"));
    EXPECT_THAT(said, HasSubstr("modprobe efa_nv_peermem"));
    build(h100, Network::slingshot);
    health().rdma_dmabuf = false;
    health().peer_memory = {};
    EXPECT_EQ(alarms("peer-memory") + alarms("dma-buf"), "");
}

TEST_F(Doctor, OnlyRocmNeedsTheKernelOptions) {
    health().peer_memory = {};
    health().pci_p2pdma = false;
    EXPECT_EQ(alarms("dma-buf"), "");
    build(mi300x, Network::roce);
    health().pci_p2pdma = false;
    EXPECT_EQ(alarms("peer-memory") + alarms("dma-buf"), "");
    health().peer_memory = {"nvidia_peermem"};
    EXPECT_EQ(alarms("peer-memory"), all_gpus("problem"));
    EXPECT_EQ(alarms("dma-buf"), all_gpus("problem"));
    health().pci_p2pdma.reset();
    EXPECT_EQ(alarms("dma-buf"), all_gpus("unknown"));
}

TEST_F(Doctor, LibfabricMustHaveTheVendorsInterface) {
    health().libfabric_takes[Vendor::amd] = false;
    EXPECT_EQ(alarms("libfabric"), "");
    health().libfabric_takes[Vendor::nvidia] = false;
    EXPECT_EQ(alarms("libfabric"), all_gpus("problem"));
    EXPECT_THAT(said, HasSubstr("--with-cuda"));
}

TEST_F(Doctor, ALowMemlockLimitCountsWithoutTheCapability) {
    health().memlock_bytes = 1U << 30U;
    EXPECT_EQ(alarms("memlock"), "warning host");
    health().memlock_bytes = 8U << 20U;
    EXPECT_EQ(alarms("memlock"), "problem host");
    EXPECT_THAT(said, HasSubstr("8 MiB"));
    health().ipc_lock = true;
    EXPECT_EQ(alarms("memlock"), "");
}

TEST_F(Doctor, AGpuThatHasJoinedItsFabricMustAlsoBeHealthyThere) {
    FabricMembership& membership = machine.interconnect->fabrics[machine.accelerators[0].pci];
    membership.state = FabricState::ready;
    const auto with_mask = [&](std::uint32_t mask) {
        membership.health_mask = mask;
        return alarms("fabric");
    };
    EXPECT_EQ(with_mask(0), "") << "the driver does not tell";
    EXPECT_EQ(with_mask(0x11aa), "");
    for (const std::uint32_t slowed_or_recovering : {0x11a9U, 0x11a6U, 0x116aU, 0x21aaU})
        EXPECT_EQ(with_mask(slowed_or_recovering), "warning 0000:13:00.0") << slowed_or_recovering;
    for (const std::uint32_t broken : {0x119aU, 0x1199U, 0x15aaU, 0x1faaU})
        EXPECT_EQ(with_mask(broken), "problem 0000:13:00.0") << broken;
}

TEST_F(Doctor, AMultiNodeFabricMustBeJoinedAndHaveAChannel) {
    FabricMembership& membership = machine.interconnect->fabrics[machine.accelerators[0].pci];
    EXPECT_EQ(alarms("fabric"), "warning 0000:13:00.0");
    membership.state = FabricState::failed;
    EXPECT_EQ(alarms("fabric"), "problem 0000:13:00.0");
    membership.state = FabricState::ready;
    EXPECT_EQ(alarms("fabric"), "");
    membership.id.id[15] = 1;
    EXPECT_EQ(alarms("fabric"), "problem 0000:13:00.0");
    membership.kind = LinkKind::ualink;
    EXPECT_EQ(alarms("fabric"), "");
    membership.kind = LinkKind::nvlink;
    health().imex_channels = 1;
    EXPECT_EQ(alarms("fabric"), "");
}

}  // namespace
}  // namespace ft::test
