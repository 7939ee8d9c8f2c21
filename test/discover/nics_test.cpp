// Real hwloc over a made-up sysfs tree, with scripted answers from rdma-core and libfabric.
#include <algorithm>

#include <gmock/gmock.h>
#include <rdma/fi_errno.h>

#include "test/fakes/scripted.hpp"
#include "test/support/infos.hpp"
#include "test/support/sys_tree.hpp"
#include "test/support/test_machine.hpp"
#include "topo/discover/live_machine.hpp"
#include "topo/discover/vpd.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Nics : public testing::Test {
protected:
    Nics() {
        script() = {};
        sys.pci_switch(0x10);
        sys.pci_switch(0x90);
    }

    /// A device that sysfs, rdma-core and libfabric's verbs provider all know.
    SysTree::Path add_verbs(const std::string& name, const std::string& address,
                            const Names& gids = {}, bool roce = false) {
        SysTree::Path function = sys.function(address, roce ? connectx_ethernet : connectx_ib);
        sys.rdma(name, function, roce ? "Ethernet" : "InfiniBand");
        script().devices.push_back(
            {name, 0,
             static_cast<std::uint8_t>(roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND),
             gids});
        infos.add({"verbs", name, FI_EP_MSG});
        return function;
    }

    /// Two ports of 200 Gb/s on the card at 13:00, as eth0 and eth1, in bond0.
    void add_bond(const std::string& mode, const SysTree::Path& first,
                  const SysTree::Path& second) {
        const SysTree::Path bond =
            sys.netdev("bond0", "", {{"bonding/mode", mode}, {"speed", "200000"}});
        for (const auto& [name, function] : {std::pair("eth0", first), std::pair("eth1", second)}) {
            const SysTree::Path member = sys.netdev(name, function, {{"speed", "200000"}});
            sys.link(bond / (std::string("lower_") + name), member);
            sys.link(member / "master", bond);
        }
        infos.add({"tcp", "bond0", FI_EP_MSG});
    }

    SysTree::Path add_roce_of_200(const std::string& name, const std::string& address) {
        SysTree::Path function = add_verbs(name, address, {}, true);
        sys.write("sys/class/infiniband/" + name, {{"ports/1/rate", "200 Gb/sec"}});
        return function;
    }

    [[nodiscard]] const Nic& nic_named(const std::string& name) const {
        const auto found = std::ranges::find(machine.nics, name, &Nic::name);
        return machine.nics.at(static_cast<std::size_t>(found - machine.nics.begin()));
    }

    /// Its line rate, the rate of one flow if that is lower, and its members.
    [[nodiscard]] std::string rates_of(const std::string& name) const {
        const Nic& nic = nic_named(name);
        std::string text = nic.line_rate.value().gbps_text();
        if (nic.flow_rate) text += " by " + nic.flow_rate->gbps_text();
        for (const NicMember& member : nic.members) text += " " + member.name;
        return text;
    }

    void look(const Filters& filters = {}) {
        machine = discover_tree_and_nics({.offered = fabric_devices_in(infos.list())}).machine;
        plan = make_plan(machine, filters);
        EXPECT_EQ(script().open_contexts, 0);
    }

    SysTree sys;
    Infos infos;
    Machine machine;
    Plan plan;
};

TEST_F(Nics, OnePortIsOneNicUnderEveryProviderAndLayer) {
    infos.add({"verbs", "mlx5_0-xrc", FI_EP_MSG}).add({"verbs;ofi_rxd", "mlx5_0-dgram"});
    sys.netdev("eth2", add_verbs("mlx5_0", "93:00.0", {}, true), {{"dev_port", "1"}});
    infos.add({"verbs;ofi_rxm", "mlx5_0"})
        .add({"verbs", "mlx5_0-dgram", FI_EP_DGRAM})
        .add({"tcp;ofi_rxm", "eth2"});
    infos.add({.provider = "psm3", .domain = "mlx5_0-1", .device_name = "mlx5_0"})
        .add({"psm3", "autoselect_one:mlx5_0"})
        .add({"shm", "shm"});
    look();
    ASSERT_THAT(outline(machine), ElementsAre("0000:93:00.0 mlx5_0:1 roce numa1"));
    EXPECT_THAT(machine.nics[0].entry_of(Provider::verbs)->domains,
                ElementsAre("mlx5_0", "mlx5_0", "mlx5_0-dgram"));
    EXPECT_EQ(plan.fabric->provider, Provider::verbs);
    EXPECT_EQ(plan.nics[0].bandwidth, gbps(400));
    look({ProviderChoice("psm3")});
    EXPECT_EQ(plan.fabric->network, Network::roce);
    look({ProviderChoice("tcp")});
    EXPECT_EQ(usable(plan), "eth2");
}

TEST_F(Nics, RdmaCoreGivesStateRateLinkLayerAndSubnet) {
    add_verbs("mlx5_0", "13:00.0", {"fe80:0:0:7:1:2:3:4"});
    sys.write("sys/class/infiniband/mlx5_0/ports/1",
              {{"rate", ""}, {"link_layer", ""}, {"state", ""}});
    add_verbs("mlx5_1", "14:00.0", {"fe80::5", "::ffff:127.0.0.1"});
    script().devices[1].link_layer = IBV_LINK_LAYER_ETHERNET;
    script().devices[1].state = IBV_PORT_DOWN;
    look();
    ASSERT_THAT(outline(machine), ElementsAre("0000:13:00.0 mlx5_0:1 infiniband numa0",
                                              "0000:14:00.0 mlx5_1:1 roce numa0 down"));
    EXPECT_EQ(machine.nics[0].line_rate, gbps(200));
    EXPECT_EQ(machine.nics[0].subnet, "fe80:0000:0000:0007");
    EXPECT_EQ(machine.nics[1].subnet, "127.0.0.0/8");
}

TEST_F(Nics, AGoodEfaSurvivesEveryKindOfBadNeighbour) {
    const auto add_efa = [&](const char* name, const char* address) {
        sys.rdma(name, sys.function(address, efa), "Unknown");
    };
    add_efa("good", "13:00.0");
    add_efa("denied", "14:00.0");
    add_efa("nodeless", "15:00.0");
    script().devices = {{"good", 0, IBV_LINK_LAYER_UNSPECIFIED}, {"denied", EPERM}};
    infos.add({"efa", "good-rdm", FI_EP_RDM, "13:00.0"})
        .add({"efa", "good-dgrm", FI_EP_DGRAM, "13:00.0"});
    sys.rdma("down", sys.function("16:00.0", connectx_ib), "InfiniBand",
             {{"ports/1/state", "1: DOWN"}});
    sys.write(add_verbs("manager", "17:00.0"), {{"vpd", "\x82 SMDL=SW_MNG"}});
    sys.netdev("eth0", sys.function("18:00.0", ethernet));
    sys.rdma("siw0", "", "Ethernet", {{"node_type", "4: RNIC"}, {"parent", "eth0"}});
    infos.add({"verbs", "siw0", FI_EP_MSG});
    sys.link("sys/class/infiniband/vanished", "sys/devices/gone");

    look();
    EXPECT_EQ(usable(plan), "good");
    EXPECT_EQ(machine.nics[0].entry_of(Provider::efa)->domain(Endpoint::dgram), "good-dgrm");
    Names reasons;
    for (const NicUse& use : plan.nics) reasons.push_back(use.reason);
    EXPECT_THAT(reasons,
                ElementsAre("", "it cannot be opened: Operation not permitted",
                            HasSubstr("no device node"), "its port is down", HasSubstr("NVSwitch"),
                            HasSubstr("iWARP"), HasSubstr("no device node")));
}

TEST_F(Nics, APortThatCannotBeOpenedStillServesTcp) {
    sys.netdev("eth2", add_verbs("mlx5_0", "13:00.0", {}, true));
    script().devices[0].open_error = EACCES;
    infos.add({"tcp", "eth2", FI_EP_MSG});
    look();
    EXPECT_EQ(usable(plan), "eth2");
}

TEST_F(Nics, AVirtualFunctionCountsOnlyIfItsPhysicalOneCannot) {
    const SysTree::Path physical = add_verbs("mlx5_9", "13:00.0");
    sys.link(add_verbs("mlx5_1", "13:00.2") / "physfn", physical);
    sys.link(add_verbs("mlx5_2", "13:00.3") / "physfn", physical);
    look();
    EXPECT_EQ(usable(plan), "mlx5_9");
    EXPECT_EQ(plan.nics[1].reason, "it is the same physical port as mlx5_9");
    script().devices[0].open_error = EPERM;
    look();
    EXPECT_EQ(usable(plan), "mlx5_1");
}

TEST_F(Nics, TwoFunctionsWithOneGuidDivideTheirPortButAZeroGuidIsNone) {
    add_verbs("a", "13:00.0", {"fe80::1:2"});
    add_verbs("b", "14:00.0", {"fe80::1:2"});
    add_verbs("c", "15:00.0", {"fe80::"});
    add_verbs("d", "16:00.0", {"fe80::"});
    look();
    ASSERT_EQ(usable(plan), "a b c d");
    EXPECT_EQ(plan.nics[0].bandwidth.value() * 2, machine.nics[0].line_rate);
    EXPECT_EQ(plan.nics[2].bandwidth, machine.nics[2].line_rate);
}

TEST_F(Nics, ABondCountsOnceWhereItsFirstPortIs) {
    const SysTree::Path bond = sys.netdev("bond0", "");
    for (const auto& [name, address] :
         {std::pair("eth0", "94:00.0"), std::pair("eth1", "93:00.0")}) {
        const SysTree::Path member = sys.netdev(name, sys.function(address, ethernet));
        sys.link(bond / (std::string("lower_") + name), member);
        sys.link(member / "master", bond);
    }
    sys.link(sys.netdev("bond0.7", "") / "lower_bond0", bond);
    sys.netdev("veth0", "");
    infos.add({"tcp", "bond0.7", FI_EP_MSG}).add({"tcp", "bond0", FI_EP_MSG});
    look();
    EXPECT_THAT(outline(machine),
                ElementsAre("0000:93:00.0 eth1:1 ip numa1", "0000:93:00.0 bond0:1 ip numa1",
                            "0000:93:00.0 bond0.7:1 ip numa1", "0000:94:00.0 eth0:1 ip numa1"));
    EXPECT_EQ(usable(plan), "bond0");
    EXPECT_EQ(plan.nics[0].reason, "it is part of bond0");
}

TEST_F(Nics, SoftRoceSitsWhereItsParentInterfaceDoes) {
    sys.netdev("eth0", sys.function("93:00.0", ethernet) / "virtio1");
    sys.rdma("rxe0", "", "Ethernet", {{"parent", "eth0"}});
    infos.add({"verbs;ofi_rxm", "rxe0"}).add({"tcp", "eth0", FI_EP_MSG});
    look();
    EXPECT_THAT(outline(machine), ElementsAre("0000:93:00.0 rxe0:1 roce numa1"));
    EXPECT_EQ(usable(plan), "rxe0");
}

TEST_F(Nics, SlingshotJoinsItsInterface) {
    const SysTree::Path function = sys.function("93:00.0", {0x17db, 0x0501, 0x0200});
    sys.class_entry("cxi", "cxi0", function);
    sys.netdev("hsn0", function);
    infos.add({"cxi", "cxi0", FI_EP_RDM, "93:00.0", 200, FI_LINK_UP})
        .add({"tcp", "hsn0", FI_EP_MSG});
    infos.add({"cxi", "cxi1", FI_EP_RDM, "94:00.0", 200, FI_LINK_DOWN});
    look();
    EXPECT_THAT(outline(machine), ElementsAre("0000:93:00.0 cxi0:1 slingshot numa1",
                                              "0000:94:00.0 cxi1:1 slingshot numa? down"));
    EXPECT_EQ(plan.nics[0].bandwidth, gbps(200));
}

TEST_F(Nics, OpxIsFoundUnderEachNameThatLibfabricHasGivenIt) {
    sys.rdma("hfi1_0", sys.function("13:00.0", {0x8086, 0x24f0, 0x0208}), "InfiniBand");
    for (const char* domain : {"hfi1", "ib0", "hfi1_0"}) {
        infos = {};
        infos.add({"opx", domain});
        look();
        ASSERT_THAT(outline(machine), ElementsAre("0000:13:00.0 hfi1_0:1 omnipath numa0"))
            << domain;
        EXPECT_EQ(usable(plan), "hfi1_0");
        EXPECT_EQ(machine.nics[0].entry_of(Provider::opx)->domain(Endpoint::rdm), domain);
    }
}

TEST_F(Nics, WithoutLibfabricTheyAreThoseOfRdmaCoreWithAWarning) {
    sys.function("13:00.0", h100);
    add_verbs("mlx5_0", "14:00.0");
    add_verbs("mlx5_1", "94:00.0");
    machine = discover_tree_and_nics({.libfabric_failure = "no such file"}).machine;
    plan = make_plan(machine, {.include = NicPatterns("*")});
    EXPECT_EQ(usable(plan), "mlx5_0 mlx5_1");
    EXPECT_THAT(shares(plan), ElementsAre("mlx5_0"));
    EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("there is no libfabric (no such file)")));
}

TEST_F(Nics, AFailureOfDiscoveryIsAnErrorAndNotNoNics) {
    script().getinfo_status = -FI_EMFILE;
    EXPECT_THAT(error_of([] { discover_tree_and_nics({}); }),
                HasSubstr("fi_getinfo: Too many open files"));
    script().getinfo_status = -FI_ENODATA;
    EXPECT_TRUE(discover_tree_and_nics({}).machine.nics.empty());
    add_verbs("mlx5_0", "13:00.0");
    script().list_error = ENOMEM;
    EXPECT_THAT(error_of([&] { look(); }), HasSubstr("rdma-core cannot list"));
}

TEST_F(Nics, PartitionKeysTellALimitedMember) {
    const auto with_keys = [&](const char* name, const char* address, const Names& keys) {
        add_verbs(name, address);
        for (std::size_t at = 0; at < keys.size(); ++at)
            sys.write(std::string("sys/class/infiniband/") + name + "/ports/1/pkeys",
                      {{std::to_string(at), keys[at]}});
    };
    with_keys("full", "13:00.0", {"0xffff", "0x0000"});
    with_keys("tenant", "14:00.0", {"0x7fff", "0x0000", "0x8003", "0x0000"});
    with_keys("limited", "15:00.0", {"0x7fff", "0x0000", "0x8000"});
    look();
    EXPECT_THAT(nic_named("tenant").partition_keys, ElementsAre(0x7fff, 0x8003));
    EXPECT_FALSE(nic_named("full").is_limited_member() || nic_named("tenant").is_limited_member());
    EXPECT_TRUE(nic_named("limited").is_limited_member());
}

TEST_F(Nics, AnNvswitchsManagementFunctionIsToldWithoutItsVitalProductData) {
    sys.write(add_verbs("manager", "13:00.0"),
              {{"subsystem_vendor", "0x15b3"}, {"subsystem_device", "0x0087"}});
    sys.write(add_verbs("rail", "14:00.0"),
              {{"subsystem_vendor", "0x15b3"}, {"subsystem_device", "0x0041"}});
    look();
    EXPECT_TRUE(nic_named("manager").manages_nvswitch);
    EXPECT_EQ(machine.tree[nic_named("rail").node].identity.subsystem_device, 0x41);
    EXPECT_EQ(usable(plan), "rail");
}

TEST_F(Nics, ARocePortWithOnlyLinkLocalGidsIsMarked) {
    add_verbs("bare", "13:00.0", {"fe80::1"}, true);
    add_verbs("zeroconf", "14:00.0", {"fe80::2", "::ffff:169.254.3.4"}, true);
    add_verbs("configured", "15:00.0", {"fe80::3", "::ffff:169.254.3.5", "2001:db8::3"}, true);
    add_verbs("infiniband", "16:00.0", {"fe80::4"});
    look();
    EXPECT_TRUE(nic_named("bare").link_local && nic_named("zeroconf").link_local);
    EXPECT_FALSE(nic_named("configured").link_local || nic_named("infiniband").link_local);
}

TEST_F(Nics, ADeviceNodeThatThePodLacksOrMayNotOpenIsMarked) {
    add_verbs("ours", "13:00.0");
    add_verbs("denied", "14:00.0");
    script().devices[1].open_error = EPERM;
    add_verbs("broken", "15:00.0");
    script().devices[2].open_error = EIO;
    sys.rdma("theirs", sys.function("16:00.0", connectx_ib), "InfiniBand");
    sys.class_entry("cxi", "cxi3", sys.function("17:00.0", {0x17db, 0x0501, 0x0200}));
    sys.write("sys/class/infiniband_verbs", {{"uverbs0/ibdev", "theirs"},
                                             {"uverbs1/ibdev", "ours"},
                                             {"uverbs2/ibdev", "denied"},
                                             {"uverbs3/ibdev", "broken"}});
    sys.write("dev/infiniband", {{"uverbs1", ""}, {"uverbs2", ""}, {"uverbs3", ""}});
    look();
    Names shut;
    for (const Nic& nic : machine.nics) {
        if (nic.inaccessible) shut.push_back(nic.name + " " + nic.verbs_node);
    }
    EXPECT_THAT(shut, ElementsAre("denied uverbs2", "theirs uverbs0", "cxi3 "));
    EXPECT_EQ(nic_named("ours").verbs_node, "uverbs1");
}

TEST_F(Nics, APodThatCannotSeeTheOtherDevicesStillGetsAllOfItsOwn) {
    sys.function("13:00.0", h100);
    sys.function("93:00.0", h100);
    add_verbs("mlx5_0", "14:00.0", {}, true);
    add_verbs("mlx5_1", "94:00.0", {}, true);
    sys.write(sys.function("95:00.0", connectx_ethernet),
              {{"infiniband_verbs/uverbs7/ibdev", "x"}});
    sys.function("96:00.0", ethernet);
    look();
    ASSERT_EQ(machine.nics.size(), 3U);
    EXPECT_EQ(plan.nics[2].reason, "its RDMA device is in another network namespace");
    machine.driver_devices = {{.pci = machine.accelerators[0].pci},
                              {.pci = machine.accelerators[1].pci, .accessible = false}};
    EXPECT_FALSE(make_plan(machine, {}).serves(1));
}

TEST_F(Nics, ABondInHardwareHasTheSumOfTheMembersThatWork) {
    const SysTree::Path first = add_roce_of_200("mlx5_bond_0", "13:00.0");
    add_bond("802.3ad 4", first, sys.function("13:00.1", connectx_ethernet));
    sys.link(add_roce_of_200("virtual", "13:00.2") / "physfn", first);
    sys.link(sys.netdev("bond0.7", "") / "lower_bond0", "sys/devices/virtual/net/bond0");
    infos.add({"tcp", "bond0.7", FI_EP_MSG});
    look();
    for (const char* const name : {"mlx5_bond_0", "virtual", "bond0", "bond0.7"})
        EXPECT_EQ(rates_of(name), "400 by 200 eth0 eth1") << name;
    EXPECT_EQ(machine.tree[nic_named("bond0").members.at(1).node].address,
              PciAddress::parse("13:00.1"));

    sys.write("sys/class/net/eth1", {{"operstate", "down"}, {"bonding_slave/state", "backup"}});
    look();
    EXPECT_EQ(rates_of("mlx5_bond_0"), "200 eth0 eth1");
}

TEST_F(Nics, ABondThatUsesOneMemberAtATimeHasItsRate) {
    add_bond("active-backup 1", add_roce_of_200("mlx5_bond_0", "13:00.0"),
             sys.function("13:00.1", connectx_ethernet));
    look();
    EXPECT_EQ(rates_of("mlx5_bond_0"), "200");
    EXPECT_EQ(rates_of("bond0"), "200");
}

TEST_F(Nics, ABondInTheKernelAloneAddsNothingToRdma) {
    const SysTree::Path first = add_roce_of_200("mlx5_0", "13:00.0");
    add_bond("802.3ad 4", first, add_roce_of_200("mlx5_1", "13:00.1"));
    look();
    EXPECT_EQ(rates_of("mlx5_0"), "200");
    EXPECT_EQ(rates_of("bond0"), "400 by 200 eth0 eth1");
}

TEST_F(Nics, AVirtualFunctionOfAMultiPlaneCardHasThePlanesSum) {
    const SysTree::Path physical = add_roce_of_200("physical", "13:00.0");
    for (const std::string plane : {"0", "1", "2", "3"}) {
        sys.netdev(
            "p" + plane,
            plane == "0" ? physical : sys.function("13:00." + plane, connectx_ethernet),
            {{"speed", "200000"}, {"phys_port_name", "p" + plane}, {"phys_switch_id", "5eed"}});
    }
    sys.netdev("rep0", physical,
               {{"speed", "200000"}, {"phys_port_name", "pf0vf0"}, {"phys_switch_id", "5eed"}});
    sys.link(add_roce_of_200("virtual", "13:00.4") / "physfn", physical);
    look();
    EXPECT_EQ(rates_of("virtual"), "800 by 200 p0 p1 p2 p3");
}

TEST_F(Nics, TheDriversEffectiveRateCountsWhereNoMemberShows) {
    add_roce_of_200("virtual", "13:00.4");
    for (const auto& [gbps, rates] : {std::pair(600U, "600 by 200"), {200U, "200"}, {50U, "50"}}) {
        script().devices[0].effective_gbps = gbps;
        look();
        EXPECT_EQ(rates_of("virtual"), rates);
    }
}

TEST_F(Nics, AStackedInterfaceThatIsDownKeepsItsPlaceInTheList) {
    sys.link(sys.netdev("eth0.7", "", {{"operstate", "lowerlayerdown"}}) / "lower_eth0",
             sys.netdev("eth0", sys.function("13:00.0", ethernet), {{"operstate", "down"}}));
    sys.netdev("eth1", sys.function("14:00.0", ethernet));
    infos.add({"tcp", "eth1", FI_EP_MSG});
    look();
    EXPECT_THAT(outline(machine),
                ElementsAre("0000:13:00.0 eth0:1 ip numa0 down",
                            "0000:13:00.0 eth0.7:1 ip numa0 down", "0000:14:00.0 eth1:1 ip numa0"));
}

TEST_F(Nics, AnAnswerIsCompleteOnlyIfAnotherTryWouldGiveTheSame) {
    const auto is_complete = [](const std::string& libfabric_failure = "") {
        return discover_tree_and_nics({.libfabric_failure = libfabric_failure}).complete;
    };
    add_verbs("mlx5_0", "13:00.0", {"fe80::1"});
    EXPECT_TRUE(is_complete());
    const std::string absent = ": cannot open shared object file: No such file or directory";
    EXPECT_TRUE(is_complete("libfabric.so.1" + absent));
    EXPECT_FALSE(is_complete("libpsm2.so.2" + absent));
    EXPECT_FALSE(is_complete("libfabric.so.1: failed to map segment from shared object"));

    for (const auto& [code, lasts] : {std::pair(EPERM, true), {EIO, false}, {ENOMEM, false}}) {
        script().devices[0].open_error = code;
        EXPECT_EQ(is_complete(), lasts) << code;
    }
    script().devices[0].open_error = 0;
    script().devices[0].gids.resize(9, "fe80::2");  // The table has grown since its size was read.
    EXPECT_FALSE(is_complete());
    script().devices[0].gids.clear();
    sys.write("sys/class/infiniband/mlx5_0", {{"ports/2/state", "4: ACTIVE"}});
    EXPECT_FALSE(is_complete()) << "the query of port 2 fails";
}

TEST_F(Nics, TheManagementDeviceOfAMultiPlaneCardIsNamedAndIsNoLostRail) {
    const SysTree::Path function = add_verbs("mlx5_0", "13:00.0");
    sys.rdma("smi0", function, "InfiniBand",
             {{"ports/2/state", "4: ACTIVE"}, {"ports/2/link_layer", "InfiniBand"}});
    sys.rdma("mlx5_1", sys.function("14:00.0", connectx_ib), "InfiniBand");
    sys.write("sys/class/infiniband_verbs", {{"uverbs0/ibdev", "mlx5_0"}});
    const auto expect_named = [&] {
        const std::string named =
            "it is the subnet management device of mlx5_0, and carries no data";
        Names reasons;
        for (const NicUse& use : plan.nics) reasons.push_back(use.reason);
        EXPECT_THAT(reasons, ElementsAre(named, "", named, HasSubstr("cannot be opened")));
        EXPECT_EQ(plan.nics[0].verdict, Verdict::isolated);
    };
    look();
    expect_named();

    for (Nic& nic : machine.nics) {
        if (std::exchange(nic.manages_subnet, false)) nic.fault = "it cannot be opened";
    }
    plan = make_plan(read_snapshot(write_snapshot(machine)), {});
    expect_named();
}

TEST_F(Nics, WhereTheDriverCannotTellTheVitalProductDataPairsDataDirectFunctions) {
    const auto vpd = [](const std::string& uuid) -> SysTree::Attributes {
        using namespace std::string_literals;
        // The name and the serial number hold the letters of the field that counts.
        return {{"vpd", "\x82\x04\x00V3\x01x\x90\x0e\x00SN\x04V3\x01yV3\x04"s + uuid + '\x78'}};
    };
    constexpr PciIdentity data_direct{0x15b3, 0x2100, 0x0801};
    sys.function("13:00.0", h100);
    sys.function("93:00.0", h100);
    const SysTree::Path first = sys.function("14:00.0", data_direct);
    const SysTree::Path second = sys.function("94:00.0", data_direct);
    sys.write(add_verbs("mlx5_0", "20:00.0"), vpd("bbbb"));
    sys.write(add_verbs("mlx5_1", "21:00.0"), vpd("aaaa"));
    look();
    EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("nothing says whose")));

    sys.write(first, vpd("aaaa"));
    sys.write(second, vpd("bbbb"));
    look();
    EXPECT_THAT(machine.warnings, testing::IsEmpty());
    EXPECT_THAT(shares(plan), ElementsAre("mlx5_1", "mlx5_0"));
    const std::string whole = vpd("aaaa").at("vpd");
    for (std::size_t size = 0; size + 1 < whole.size(); ++size)
        EXPECT_EQ(vpd_field(whole.substr(0, size), "V3"), "") << size;
}

}  // namespace
}  // namespace ft::test
