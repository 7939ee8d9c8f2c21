// How the ranks of one host divide its CPUs, and its NICs where they have no accelerator.
#include <map>

#include "core/launch/cpus.hpp"
#include "core/launch/host_rank.hpp"
#include "test/support/export_fixtures.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

IndexSet cpus_in(const std::string& list) { return IndexSet::parse(list).value(); }

/// NUMA nodes with 8 CPUs each, in rising order.
Machine host_with(unsigned nodes, unsigned gpus_each, unsigned nics_each) {
    TestMachine box;
    for (unsigned node = 0; node < nodes; ++node) box.numa(node).gpus(gpus_each).nics(nics_each);
    Machine machine = box.machine();
    for (NumaNode& numa : machine.numa_nodes)
        numa.cpus = fmt::format("{}-{}", 8 * numa.id, 8 * numa.id + 7);
    return machine;
}

class Ranks : public testing::Test {
protected:
    void become(unsigned rank, unsigned ranks) {
        env.set("LOCAL_RANK", std::to_string(rank));
        env.set("LOCAL_WORLD_SIZE", std::to_string(ranks));
    }

    Names cpus_of_ranks(const Topology& topology, unsigned ranks, const std::string& allowed) {
        Names lists;
        for (unsigned rank = 0; rank < ranks; ++rank) {
            become(rank, ranks);
            lists.push_back(
                own_cpus(topology, process_devices(topology.machine), cpus_in(allowed)).text());
        }
        return lists;
    }

    ScopedEnv env;
};

TEST_F(Ranks, EachGetsItsAcceleratorsShareOfTheAllowedCpus) {
    const Topology topology = topology_of(host_with(2, 2, 2));
    EXPECT_THAT(cpus_of_ranks(topology, 4, "0-15"), ElementsAre("0-3", "4-7", "8-11", "12-15"));
    EXPECT_THAT(cpus_of_ranks(topology, 4, "0-3,8"), ElementsAre("0-1", "2-3", "8", ""));
    EXPECT_THAT(cpus_of_ranks(topology, 1, "0-15"), ElementsAre("0-15"));
}

TEST_F(Ranks, ThoseOnOneAcceleratorDivideItsShare) {
    EXPECT_THAT(cpus_of_ranks(topology_of(host_with(2, 1, 1)), 3, "0-15"),
                ElementsAre("0-3", "8-15", "4-7"));
    EXPECT_THAT(cpus_of_ranks(topology_of(host_with(1, 1, 1)), 2, "0-7"),
                ElementsAre("0-3", "4-7"));
    Machine machine = host_with(2, 1, 1);
    machine.accelerators[0].partitions = 2;
    EXPECT_THAT(cpus_of_ranks(topology_of(machine), 3, "0-15"), ElementsAre("0-3", "4-7", "8-15"));
}

TEST_F(Ranks, ATaskToWhichSlurmClosesTheOtherGpusLeavesTheirCpusAlone) {
    Topology topology = topology_of(host_with(1, 2, 2));
    topology.plan.outside_allocation = {true, false};
    const auto own = [&] { return own_cpus(topology, {{{1, 0}, ""}}, cpus_in("0-7")).text(); };
    EXPECT_EQ(own(), "0-7") << "in a pod";
    env.set("SLURM_LOCALID", "1");
    env.set("SLURM_STEP_TASKS_PER_NODE", "2");
    env.set("SLURM_GPUS_ON_NODE", "2");
    EXPECT_EQ(own(), "4-7");
}

TEST_F(Ranks, ThoseWithoutAnAcceleratorDivideTheCpusNodeByNode) {
    Machine machine = host_with(2, 0, 1);
    machine.numa_nodes[0].cpus = "0,2,4,6";
    machine.numa_nodes[1].cpus = "1,3,5,7";
    EXPECT_THAT(cpus_of_ranks(topology_of(machine), 4, "0-7"),
                ElementsAre("0,2", "4,6", "1,3", "5,7"));
}

TEST_F(Ranks, NoneIsToldThatSharedCpusAreItsOwnWhereTheirNumberIsUnknown) {
    env.set("FLUX_TASK_LOCAL_ID", "1");
    const auto own = [](unsigned gpus) {
        const Topology topology = topology_of(host_with(1, gpus, 1));
        return own_cpus(topology, process_devices(topology.machine), cpus_in("0-7")).text();
    };
    EXPECT_EQ(own(0), "");
    EXPECT_EQ(own(1), "");
    EXPECT_EQ(own(2), "4-7");
}

TEST_F(Ranks, ThoseWithoutAnAcceleratorTakeTheirNodesNicsEvenlyInEitherMapping) {
    for (const auto& [nodes, nics] : {std::pair(1U, 3U), {2, 2}, {2, 3}, {2, 4}, {4, 2}, {4, 6}}) {
        const Topology topology = topology_of(host_with(nodes, 0, nics), {.scope = "closest"});
        for (const unsigned each : {1U, nics, 2 * nics}) {
            for (const bool in_blocks : {true, false}) {
                std::vector<unsigned> users(topology.machine.nics.size());
                for (unsigned rank = 0; rank < nodes * each; ++rank) {
                    become(rank, nodes * each);
                    const unsigned node = in_blocks ? rank / each : rank % nodes;
                    const HostRankRails taken =
                        rails_of_host_rank(topology, cpus_in(std::to_string(8 * node))).value();
                    EXPECT_THAT(taken.own, testing::Contains(taken.first));
                    for (const NicId rail : taken.own) {
                        EXPECT_EQ(rail / nics, node);
                        ++users[rail];
                    }
                }
                EXPECT_THAT(users, testing::Each(std::max(each / nics, 1U)))
                    << nodes << " nodes, " << nics << " NICs and " << each << " ranks each";
            }
        }
    }
}

TEST_F(Ranks, TheyAreNotSpreadOverNetworksThatDoNotMeet) {
    Topology topology = topology_of(host_with(1, 0, 2));
    EXPECT_FALSE(rails_of_host_rank(topology, cpus_in("0"))) << "it is no rank";
    become(1, 2);
    EXPECT_THAT(rails_of_host_rank(topology, cpus_in("0")).value().own, ElementsAre(1));
    topology.plan.nics[0].subnet = "fec0:0:0:1::/64";
    topology.plan.nics[1].subnet = "fec0:0:0:2::/64";
    EXPECT_FALSE(rails_of_host_rank(topology, cpus_in("0")));
}

}  // namespace
}  // namespace ft::test
