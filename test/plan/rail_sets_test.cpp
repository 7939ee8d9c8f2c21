#include "core/transfer/rail_sets.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <gmock/gmock.h>

#include "core/launch/cpus.hpp"
#include "test/plan/any_machine.hpp"
#include "test/support/property.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/plan/ways.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Topology topology_over(Machine machine, const Filters& filters = {}) {
    Topology topology;
    topology.machine = std::move(machine);
    topology.plan = make_plan(topology.machine, filters);
    return topology;
}

std::vector<double> weights_of(const Topology& topology, const RailOwner& owner,
                               const std::vector<NicId>& set) {
    std::vector<double> weights(set.size());
    RailSets(topology).weigh(
        owner, [&](std::size_t at) { return set[at]; }, weights);
    return weights;
}

std::string backups_named(const Topology& topology, const RailOwner& owner) {
    std::array<Backup, max_backups> backups;
    std::vector<NicId> ids(RailSets(topology).backups(owner, backups));
    for (std::size_t at = 0; at < ids.size(); ++at) ids[at] = backups[at].nic;
    return names(topology.plan, ids);
}

auto near_to(const std::vector<double>& values) {
    return testing::Pointwise(testing::DoubleNear(1e-6), values);
}

TEST(Weights, NicsBehindOneFullLinkDivideIt) {
    TestMachine box;
    auto node = box.numa(0);
    node.pci_switch(100).nics(2);
    node.pci_switch(100).nics(1);
    const Topology topology = topology_over(box.machine());
    EXPECT_THAT(weights_of(topology, {.numa_index = 0}, {1, 2, 0}), near_to({0.25, 0.5, 0.25}));
    EXPECT_THAT(weights_of(topology, {.numa_index = 0}, {0, 2}), near_to({0.5, 0.5}));
    EXPECT_THAT(weights_of(topology, {}, {0, 1, 2}), near_to({1. / 3, 1. / 3, 1. / 3}));
}

TEST(Weights, TheRailsHaveThePlansWeightsInAnyOrder) {
    TestMachine box;
    auto node = box.numa(0);
    node.pci_switch().gpus(1).nics(Cards{.gbps = 300});
    node.pci_switch().gpus(1).nics(Cards{.gbps = 400});
    node.pci_switch().gpus(1);
    const Topology topology = topology_over(box.machine());
    // Each sends 700/3 Gb/s, so the GPU without a NIC gets what the other two leave.
    EXPECT_THAT(weights_of(topology, {.accelerator = 2}, {0, 1}), near_to({2. / 7, 5. / 7}));
    EXPECT_THAT(weights_of(topology, {.accelerator = 2}, {1, 0}), near_to({5. / 7, 2. / 7}));
    EXPECT_THAT(weights_of(topology, {.accelerator = 0}, {0, 1}), near_to({3. / 7, 4. / 7}));
}

TEST(Weights, AnySetCarriesWhatItsLinksAllow) {
    for_all([] {
        const Topology topology = topology_over(any_machine({.unknown_speeds = false}));
        const Machine& machine = topology.machine;
        std::vector<NicId> set;
        for (const NicId id : topology.plan.usable_nics()) {
            if (pick(0, 2) != 0) set.insert(pick(0, 1) == 0 ? set.begin() : set.end(), id);
        }
        for (const Accelerator& accelerator : machine.accelerators) {
            std::vector<double> mbps(set.size());
            divide_rate(
                machine, topology.plan, accelerator.node, [&](std::size_t at) { return set[at]; },
                mbps);
            RC_ASSERT(std::ranges::all_of(mbps, [](double rate) { return rate > 0; }));
            // The ways from one memory form a tree, in which filling one NIC after another is best.
            std::map<NodeId, double> used;
            double best = 0;
            for (const NicId id : set) {
                double most = topology.plan.nics[id].bandwidth.value().in_gbps();
                const auto each_link = [&](auto visit) {
                    for_each_link(machine.tree, accelerator.node, machine.nics[id].node, visit);
                };
                each_link([&](NodeId place, bool) {
                    most = std::min(most, machine.tree[place].link->in_gbps() - used[place]);
                });
                each_link([&](NodeId place, bool) { used[place] += most; });
                best += most;
            }
            RC_ASSERT(std::abs(std::accumulate(mbps.begin(), mbps.end(), 0.0) - 1000 * best) < 1);
        }
    });
}

TEST(Backups, NeighboursStartAtDifferentNicsAndPinnedOnesComeLast) {
    TestMachine box;
    for (const unsigned id : {0U, 1U}) {
        auto node = box.numa(id);
        for (int count = 0; count < 3; ++count) node.pci_switch().gpus(1).nics(1);
    }
    const Topology topology = topology_over(box.machine());
    EXPECT_EQ(backups_named(topology, {.accelerator = 0}), "n1 n2 n3 n4 n5");
    EXPECT_EQ(backups_named(topology, {.accelerator = 1}), "n2 n0 n3 n4 n5");
    EXPECT_EQ(backups_named(topology, {.accelerator = 5}), "n3 n4 n0 n1 n2");
    const std::string pin = topology.machine.accelerators[1].pci.text() + "=n1";
    EXPECT_EQ(
        backups_named(topology_over(box.machine(), {.pins = parse_pins(pin)}), {.accelerator = 0}),
        "n2 n3 n4 n5 n1");
}

TEST(Backups, ANearNicBehindANarrowLinkComesAfterAFarOne) {
    TestMachine box;
    auto node = box.numa(0).nics(1);
    node.pci_switch(16).nics(1);
    box.numa(1).nics(1).nics(Cards{.state = PortState::down});
    EXPECT_EQ(backups_named(topology_over(box.machine()), {.numa_index = 0}), "n2 n1");
}

TEST(Backups, OfMoreThanTheLimitTheBestAreKept) {
    TestMachine box;
    box.numa(0).nics(Cards{.count = 150, .ports = 2});
    auto node = box.numa(1).nics(1);
    node.pci_switch().gpus(1).nics(1);
    const std::string backups = backups_named(
        topology_over(box.machine(), {.include = NicPatterns("*")}), {.accelerator = 0});
    EXPECT_EQ(std::ranges::count(backups, 'n'), max_backups);
    EXPECT_THAT(backups, testing::StartsWith("n300 n0 n1 "));
}

/// A live machine whose sysfs is that scratch folder.
void make_live(Topology& topology, Scratch& scratch) {
    scratch.write("sys/devices/system/cpu/online", "0\n");
    const ScopedEnv root("HWLOC_FSROOT", scratch.path());
    topology.live = Origin{Sysfs::from_environment(), {}, {}, {}};
}

TEST(OwnOffer, ALiveEfaHasTheFunctionInItsGuidAndOnlyAnOfferHasBackups) {
    TestMachine box;
    box.numa(0).gpus(2).nics(Cards{.count = 6, .network = Network::efa});
    Topology topology = topology_over(box.machine());
    Scratch scratch;
    scratch.write("sys/class/infiniband/n0/node_guid", "0a1b:2c3d:0001:4f01\n");
    scratch.write("sys/class/infiniband/n1/node_guid", "0a1b:2c3e:0001:4f00\n");
    scratch.write("sys/class/infiniband/n3/ports/1/state", "4: ACTIVE\n");
    EXPECT_FALSE(RailSets(topology).describe({.accelerator = 0}, {0}).rails[0].function);
    make_live(topology, scratch);
    EXPECT_EQ(RailSets(topology).offer({.accelerator = 0}, {2, 1, 0}),
              R"({"format":1,"kind":"offer","wiring":"unknown","rails":[)"
              R"({"id":0,"network":"efa","gbps":100,"function":1},)"
              R"({"id":1,"network":"efa","gbps":100,"function":0},)"
              R"({"id":2,"network":"efa","gbps":100}],"backups":[)"
              R"({"id":3,"network":"efa","gbps":100,"cost":3}]})");
    EXPECT_TRUE(RailSets(topology).describe({.accelerator = 0}, {0}).backups.empty());
}

Topology gpus_on_cpus(unsigned gpus, const std::string& cpus) {
    TestMachine box;
    box.numa(0).gpus(gpus);
    Machine machine = box.machine();
    machine.numa_nodes[0].cpus = cpus;
    return topology_over(std::move(machine));
}

TEST(CpuShares, AreEqualRunsOfWholeCoresWhileThereAreEnough) {
    using Shares = std::vector<std::vector<int>>;
    EXPECT_EQ(cpu_shares(gpus_on_cpus(2, "0-3,8-11")), Shares({{0, 1, 8, 9}, {2, 3, 10, 11}}));
    EXPECT_EQ(cpu_shares(gpus_on_cpus(2, "0-4")), Shares({{0, 1, 2}, {3, 4}}));
    EXPECT_EQ(cpu_shares(gpus_on_cpus(4, "0-1,8-9")), Shares({{0}, {8}, {1}, {9}}));
    EXPECT_EQ(cpu_shares(gpus_on_cpus(2, "5")), Shares({{5}, {}}));
    EXPECT_EQ(cpu_shares(gpus_on_cpus(1, "")), Shares(1));

    Topology topology = gpus_on_cpus(2, "0-3");
    Scratch scratch;
    for (const int cpu : {0, 1, 2, 3}) {
        scratch.write(
            fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu),
            cpu % 2 == 0 ? "0,2\n" : "1,3\n");
    }
    make_live(topology, scratch);
    EXPECT_EQ(cpu_shares(topology), Shares({{0, 2}, {1, 3}}));
    topology.plan.outside_allocation = {true, false};
    EXPECT_EQ(cpu_shares(topology), Shares({{}, {0, 1, 2, 3}}));
}

TEST(CpuShares, AGpuThatIsOnlyNearAPackageTakesItsEmptierNodeAndOneOfUnknownPlaceNone) {
    TestMachine box;
    auto package = box.package().gpus(1);
    package.numa(0).gpus(1);
    package.numa(1);
    box.root().gpus(1);
    Machine machine = box.machine();
    machine.numa_nodes[0].cpus = "0-1";
    machine.numa_nodes[1].cpus = "2-3";
    EXPECT_EQ(NearCpus(machine).of(machine.accelerators[0].node).text(), "0-3");
    EXPECT_THAT(cpu_shares(topology_over(machine)),
                ElementsAre(ElementsAre(2, 3), ElementsAre(0, 1), IsEmpty()));
}

}  // namespace
}  // namespace ft::test
