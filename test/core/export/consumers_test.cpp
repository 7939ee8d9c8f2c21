// By default no library is worse off than without fabtopo, and a launch tells what will hurt.
#include "core/export/formats.hpp"
#include "core/export/launch.hpp"
#include "test/support/export_fixtures.hpp"
#include "test/support/property.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each switch has these GPUs and cards, which are up, and are called mlx5_0 and so on.
Machine switches_with(unsigned switches, unsigned gpus, Cards cards) {
    TestMachine box;
    auto numa = box.numa(0);
    cards.state = PortState::up;
    for (; switches > 0; --switches) numa.pci_switch().gpus(gpus).nics(cards);
    Machine machine = box.machine();
    for (NicId id = 0; id < machine.nics.size() && cards.network != Network::efa; ++id)
        machine.nics[id].name = fmt::format("mlx5_{}", id);
    return machine;
}

struct Launched {
    std::map<std::string, std::string> set;
    Names warnings;
};

Launched launched(const Machine& machine, const std::string& gpu, const Request& options = {}) {
    const Launch launch = plan_launch(topology_of(machine, options), gpu);
    Launched result{{}, launch.target.variables.warnings};
    for (const Variable& one : launch.target.variables.list) result.set[one.name] = one.value;
    return result;
}

TEST(Ucx, ItMayStripeOverAllTheRailsOfOneGpu) {
    Launched four = launched(switches_with(2, 1, {.count = 4, .network = Network::efa}), "all");
    EXPECT_EQ(four.set["UCX_MAX_RNDV_RAILS"], "4");
    EXPECT_EQ(four.set["UCX_MAX_RMA_RAILS"], "4");
    EXPECT_FALSE(four.set.contains("UCX_WARN_INVALID_CONFIG"));
    Launched two = launched(switches_with(2, 1, {.count = 2}), "0");
    EXPECT_FALSE(two.set.contains("UCX_MAX_RNDV_RAILS"));
    EXPECT_EQ(two.set["UCX_MAX_RMA_RAILS"], "2");
    EXPECT_FALSE(launched(switches_with(4, 1, {}), "all").set.contains("UCX_MAX_RMA_RAILS"));
}

TEST(Ucx, ItKeepsItsGpuInitiatedTransportWhicheverNearNicItChooses) {
    const ScopedEnv visible("CUDA_VISIBLE_DEVICES", "0,3");
    Launched task = launched(switches_with(2, 2, {.count = 2}), "1");
    EXPECT_EQ(task.set["UCX_NET_DEVICES"],
              "mlx5_3:1,cuda0-mlx5_2:1,cuda0-mlx5_3:1,cuda1-mlx5_2:1,cuda1-mlx5_3:1");
    EXPECT_EQ(task.set["UCX_WARN_INVALID_CONFIG"], "n");
}

TEST(Ucx, ItsListNeverPassesTheLengthAtWhichItAborts) {
    EXPECT_EQ(split(launched(switches_with(1, 8, {.count = 8}), "all").set["UCX_NET_DEVICES"], ',')
                  .size(),
              16U);
    for (const unsigned count : {40U, 65U}) {
        const Launched task = launched(switches_with(1, 1, {.count = count}), "0");
        EXPECT_FALSE(task.set.contains("UCX_NET_DEVICES"));
        EXPECT_THAT(task.warnings, testing::Contains(HasSubstr("it takes 64")));
    }
}

TEST(Ucx, TheScopeClosestLeavesItNicsToFailOverTo) {
    const Request closest{.scope = "closest"};
    const Cards one{.network = Network::efa};
    EXPECT_EQ(launched(switches_with(3, 1, one), "1").set["UCX_NET_DEVICES"], "n1:1");
    Launched spares = launched(switches_with(3, 1, one), "1", closest);
    EXPECT_EQ(spares.set["UCX_NET_DEVICES"], "n1:1,n0:1,n2:1");
    EXPECT_FALSE(spares.set.contains("UCX_MAX_RMA_RAILS"));
    EXPECT_EQ(launched(switches_with(2, 2, {.count = 2, .network = Network::efa}), "0", closest)
                  .set["UCX_NET_DEVICES"],
              "n0:1,n1:1");
}

TEST(Ucx, ItGetsNoListOfRailsForWhichTheUserHasLeftItNoTransport) {
    const Machine machine = switches_with(2, 1, {});
    for (const char* const list : {"tcp,sm,cuda_copy", "^ib", "^rc,ud,dc"}) {
        const ScopedEnv transports("UCX_TLS", list);
        const Launched task = launched(machine, "0");
        EXPECT_FALSE(task.set.contains("UCX_NET_DEVICES")) << list;
        EXPECT_THAT(task.warnings, ElementsAre(HasSubstr("keeps UCX off the rails")));
        EXPECT_THAT(export_vllm(topology_of(machine), {}).text, testing::Not(HasSubstr("UCX")));
    }
    for (const char* const list : {"", "all", "sm,rc_x", "\\dc_mlx5", "^tcp", "^ud"}) {
        const ScopedEnv transports("UCX_TLS", list);
        EXPECT_TRUE(launched(machine, "0").set.contains("UCX_NET_DEVICES")) << list;
    }
    const Machine on_ip = switches_with(2, 1, {.network = Network::ip});
    for (const auto& [list, is_set] : {std::pair("rc,sm", false), {"^tcp", false}, {"tcp", true}}) {
        const ScopedEnv transports("UCX_TLS", list);
        EXPECT_EQ(launched(on_ip, "0").set.contains("UCX_NET_DEVICES"), is_set) << list;
    }
}

TEST(Ucx, ItKeepsAWayToPeersOnNetworksThatItsOwnRailsDoNotReach) {
    Machine machine = switches_with(3, 1, {});
    const auto list = [&](const Request& options) {
        const std::string value = launched(machine, "1", options).set["UCX_NET_DEVICES"];
        return value.substr(0, value.find(",cuda"));
    };
    EXPECT_EQ(list({}), "mlx5_1:1");
    EXPECT_EQ(list({.wiring = "isolated"}), "mlx5_1:1,mlx5_0:1,mlx5_2:1");
    EXPECT_EQ(list({.pin = "1=mlx5_1", .wiring = "isolated"}), "mlx5_1:1");
    machine.nics[0].subnet = machine.nics[1].subnet = "fec0:0:0:1::/64";
    machine.nics[2].subnet = "fec0:0:0:2::/64";
    EXPECT_EQ(list({}), "mlx5_1:1,mlx5_2:1");
    EXPECT_EQ(list({.wiring = "routed"}), "mlx5_1:1");
}

// NCCL relays through a neighbouring GPU only if all ranks show it that GPU's NICs.
TEST(NcclVariables, EveryRankGetsEveryWorkingRailWhateverIsLostOrHiddenFromLibfabric) {
    for_all([] {
        Machine machine = switches_with(pick(1, 4), pick(1, 2), {.count = pick(1, 2)});
        Names working;
        for (Nic& nic : machine.nics) {
            if (pick(0, 4) == 0) nic.state = PortState::down;
            if (pick(0, 2) == 0) {
                nic.provider_entries.clear();
                nic.fault = "libfabric does not offer it; check FI_PROVIDER and `fi_info -l`";
            }
            if (nic.state == PortState::up) working.push_back(nic.name + ":1");
        }
        RC_PRE(!working.empty());
        for (const Accelerator& gpu : machine.accelerators) {
            RC_ASSERT(launched(machine, gpu.pci.text()).set["NCCL_IB_HCA"] ==
                      "=" + join(working, ","));
        }
    });
}

TEST(NcclVariables, UcxGetsItsOwnRailThoughLibfabricHidesIt) {
    Machine machine = switches_with(2, 1, {});
    machine.nics[1].provider_entries.clear();
    Launched task = launched(machine, "1");
    EXPECT_THAT(task.set["UCX_NET_DEVICES"], testing::StartsWith("mlx5_1:1,cuda"));
    EXPECT_THAT(task.warnings, ElementsAre(HasSubstr("libfabric does not offer mlx5_1")));
    machine.nics[1].fault = "it cannot be opened";
    EXPECT_EQ(launched(machine, "1").set["NCCL_IB_HCA"], "=mlx5_0:1");
}

TEST(NcclVariables, ASlowNicStaysWhereItIsAGpusOnlyFastWayByDataDirect) {
    TestMachine box;
    auto numa = box.numa(0);
    std::vector<NodeId> functions;
    for (const unsigned rate : {200U, 800U, 800U}) {
        functions.push_back(numa.host_bridge().pci_switch(8).gpus(1, 1008).function(1008));
        numa.host_bridge().nics({.gbps = rate, .link_gbps = 1008, .device = 0x1023});
    }
    Machine machine = box.machine();
    for (NicId id = 0; id < 3; ++id) machine.nics[id].data_direct = functions[id];
    ASSERT_EQ(usable(make_plan(machine, {})), "n1 n2");
    EXPECT_THAT(launched(machine, "0").set["UCX_NET_DEVICES"], testing::StartsWith("n0:1,"));
    EXPECT_EQ(launched(machine, "1").set["NCCL_IB_HCA"], "=n0:1,n1:1,n2:1");
    for (Nic& nic : machine.nics) nic.data_direct.reset();
    EXPECT_EQ(launched(machine, "1").set["NCCL_IB_HCA"], "=n1:1,n2:1");
}

TEST(NcclVariables, AGuestsNicsOnOneBusStaySeparateButACardsVirtualFunctionsDoNot) {
    const auto with_nics_at = [](std::uint8_t first_slot, std::uint16_t later_id) {
        MachineBuilder builder;
        const NodeId bus = builder.numa_node(0);
        builder.accelerator(builder.function(bus, {0, 9, 0, 0}, {0x10de, 0x2330, 0x0302}, {}));
        Machine machine = builder.build();
        for (const std::uint8_t slot : {first_slot, std::uint8_t{5}}) {
            const PciAddress address{0, 0, slot, 0};
            const std::uint16_t id = slot == 5 ? later_id : std::uint16_t{0x1021};
            Nic nic{.name = fmt::format("mlx5_{}", slot),
                    .node = machine.tree.add({.kind = NodeKind::function,
                                              .parent = bus,
                                              .address = address,
                                              .identity = {0x15b3, id, 0x0207}}),
                    .pci = address,
                    .network = Network::infiniband};
            assume_provider_entries(nic, nic.name);
            machine.nics.push_back(nic);
        }
        return machine;
    };
    for (const Machine& guest : {with_nics_at(4, 0x1021), with_nics_at(0, 0x1021)}) {
        EXPECT_EQ(launched(guest, "0").set["NCCL_IB_MERGE_VFS"], "0");
        const Export file = export_nccl(topology_of(guest), {});
        EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("NCCL_IB_MERGE_VFS=0")));
        EXPECT_THAT(file.text, HasSubstr("0000:00:00.0"));
    }
    EXPECT_FALSE(
        launched(with_nics_at(0, 0x101e), "0", {.include = "*"}).set.contains("NCCL_IB_MERGE_VFS"));
    EXPECT_FALSE(launched(switches_with(2, 1, {}), "0").set.contains("NCCL_IB_MERGE_VFS"));
    const ScopedEnv merged("NCCL_IB_MERGE_VFS", "1");
    EXPECT_THAT(launched(with_nics_at(4, 0x1021), "0").warnings,
                ElementsAre(HasSubstr("NCCL_IB_MERGE_VFS=1 stays, so NCCL takes")));
}

TEST(NcclVariables, ThePortsOfAForcedMergeStayInTheList) {
    Machine machine = switches_with(2, 1, {.count = 2});
    const ScopedEnv merge("NCCL_NET_FORCE_MERGE", "mlx5_0,mlx5_1:1;mlx5_2_dma");
    Launched task = launched(machine, "0", {.exclude = "mlx5_1,mlx5_3"});
    EXPECT_EQ(task.set["NCCL_IB_HCA"], "=mlx5_0:1,mlx5_1:1,mlx5_2:1");
    EXPECT_THAT(task.warnings, ElementsAre(HasSubstr("NCCL also gets mlx5_1")));
    machine.nics[1].state = PortState::down;
    EXPECT_THAT(launched(machine, "0").warnings,
                testing::Contains(HasSubstr("NCCL will not start")));
}

TEST(NcclVariables, AChoiceOfIpTurnsItsRdmaOff) {
    for (const Network network : {Network::infiniband, Network::efa}) {
        TestMachine box;
        box.numa(0).gpus(1).nics({.network = network}).nics({.network = Network::ip});
        for (const Request& options : {Request{.provider = "tcp"}, Request{.exclude = "n0"}}) {
            Launched task = launched(box.machine(), "0", options);
            EXPECT_EQ(task.set["NCCL_IB_DISABLE"], "1");
            EXPECT_EQ(task.set["NCCL_NET"], network == Network::efa ? "Socket" : "");
        }
        const ScopedEnv transport("NCCL_NET", "IB");
        const Launched task = launched(box.machine(), "0", {.provider = "tcp"});
        EXPECT_FALSE(task.set.contains("NCCL_IB_DISABLE"));
        EXPECT_THAT(task.warnings, ElementsAre(HasSubstr("NCCL_NET=IB stays")));
    }
}

TEST(NcclVariables, PastItsLimitEachGpuKeepsItsPart) {
    Launched task = launched(switches_with(8, 1, {.count = 5}), "0");
    const Names ports = split(task.set["NCCL_IB_HCA"].substr(1), ',');
    ASSERT_EQ(ports.size(), 32U);
    for (std::size_t gpu = 0; gpu < 8; ++gpu)
        EXPECT_EQ(ports[4 * gpu], fmt::format("mlx5_{}:1", 5 * gpu));
    EXPECT_THAT(task.warnings, ElementsAre(HasSubstr("only 32 of the 40 rails")));
}

TEST(Hazards, OnlyAHostsFirstTaskTellsOfThem) {
    Machine machine = switches_with(4, 1, {});
    EXPECT_THAT(launched(machine, "0").warnings, IsEmpty());
    EXPECT_THAT(launched(machine, "0", {.pin = "0=mlx5_1"}).warnings,
                ElementsAre(HasSubstr("cannot be given pins")));
    machine.nics[2].state = PortState::down;
    for (const unsigned rank : {0U, 1U, 2U}) {
        const ScopedEnv local("LOCAL_RANK", std::to_string(rank));
        EXPECT_EQ(
            launched(machine, std::to_string(rank)).warnings,
            rank == 0 ? Names{"NIC mlx5_2 will slow the job down: its port is down"} : Names());
    }
}

TEST(Hazards, APortWithoutACableOnEveryCardIsNoLoss) {
    Machine machine = switches_with(2, 1, {.ports = 2});
    machine.nics[1].state = PortState::down;
    EXPECT_THAT(launched(machine, "0").warnings, ElementsAre(HasSubstr("NIC mlx5_1 will slow")));
    machine.nics[3].state = PortState::down;
    EXPECT_THAT(launched(machine, "0").warnings, IsEmpty());
}

TEST(Hazards, UnequalNumbersOfEfasAreToldAndEqualOnesAreNot) {
    for (const unsigned gpus : {1U, 2U}) {
        const Machine machine =
            switches_with(2, gpus, {.count = 4 * gpus, .network = Network::efa});
        EXPECT_THAT(launched(machine, "0").warnings, IsEmpty());
        EXPECT_THAT(launched(machine, "0", {.exclude = "n7"}).warnings,
                    ElementsAre(HasSubstr("unequal numbers of EFAs, from 3 to 4")));
    }
    const Machine machine = switches_with(2, 1, {.count = 4, .network = Network::efa});
    EXPECT_THAT(launched(machine, "0", {.exclude = "n0,n7"}).warnings, IsEmpty());
}

}  // namespace
}  // namespace ft::test
