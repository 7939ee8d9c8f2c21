#include <numeric>
#include <set>

#include <gmock/gmock.h>

#include "test/cluster/records.hpp"
#include "test/support/property.hpp"
#include "topo/cluster/reader.hpp"
#include "topo/cluster/report.hpp"

namespace ft::test {
namespace {

using namespace cluster;
using testing::ElementsAre;
using Numbers = std::vector<std::uint32_t>;

Numbers copy_of(const Peers& peers) {
    Numbers ranks;
    for (std::size_t at = 0; at < peers.size(); ++at) ranks.push_back(peers[at]);
    return ranks;
}

std::vector<std::string> groups_of(const Cluster& world, Tier tier) {
    std::vector<std::string> groups;
    for (std::uint32_t group = 0; group < world.groups(tier).size(); ++group)
        groups.push_back(rank_ranges(Peers(world.groups(tier)[group])));
    return groups;
}

Tier tier_between(const std::string& first, const std::string& second) {
    return parse_cluster(record_text(0, "a", 0, first) + record_text(1, "b", 0, second)).tier(0, 1);
}

TEST(Cluster, CoordinatesAreDomainHostAndDevice) {
    const Cluster racks = parse_cluster(hosts_text({1, 1, 2, 2, 3, 3}, 4));
    EXPECT_EQ(racks.shape(), (Coordinates{3, 2, 4}));
    EXPECT_EQ(racks.coordinates(13), (Coordinates{1, 1, 1}));
    EXPECT_EQ(rank_ranges(Peers(racks.ranks_at({1, 1, 1}))), "13");
    for (const Coordinates outside : {Coordinates{3, 0, 0}, {0, 2, 0}, {0, 0, 4}})
        EXPECT_TRUE(racks.ranks_at(outside).empty());

    const Cluster one_rack = parse_cluster(hosts_text({1, 1, 1, 1}, 4));
    EXPECT_EQ(one_rack.shape(), (Coordinates{1, 4, 4}));
    EXPECT_EQ(one_rack.coordinates(6), (Coordinates{0, 1, 2}));

    const Cluster plain = parse_cluster(hosts_text({0, 0, 0, 0}, 4));
    EXPECT_EQ(plain.shape(), (Coordinates{4, 1, 4}));
    EXPECT_EQ(plain.coordinates(10), (Coordinates{2, 0, 2}));
}

TEST(Cluster, HostsAndDomainsGoByLowestRankAndDevicesByAddress) {
    const Cluster world = parse_cluster(
        record_text(3, "a", 0, in_fabric("1")) + record_text(2, "z", 1, in_fabric("f")) +
        record_text(1, "a", 1, in_fabric("1")) + record_text(0, "z", 7, in_fabric("f")));
    EXPECT_EQ(world.coordinates(0), (Coordinates{0, 0, 1}));
    EXPECT_EQ(world.coordinates(1), (Coordinates{1, 0, 1}));
    EXPECT_EQ(world.coordinates(2), (Coordinates{0, 0, 0}));
}

TEST(Cluster, WithNoFabricThereAreNoFabricGroups) {
    const Cluster world = parse_cluster(hosts_text({0, 0}, 2));
    EXPECT_EQ(world.tier(0, 1), Tier::node);
    EXPECT_EQ(world.tier(1, 2), Tier::rdma);
    EXPECT_THAT(groups_of(world, Tier::node), ElementsAre("0-1", "2-3"));
    EXPECT_THAT(groups_of(world, Tier::fabric), ElementsAre());
    EXPECT_THAT(groups_of(world, Tier::rdma), ElementsAre("0-3"));
}

TEST(Cluster, InOneFabricNoPeerNeedsANic) {
    const Cluster world = parse_cluster(hosts_text({1, 1, 1}, 2));
    EXPECT_THAT(copy_of(world.peers(2, Tier::node)), ElementsAre(2, 3));
    EXPECT_THAT(copy_of(world.peers(2, Tier::fabric)), ElementsAre(0, 1, 4, 5));
    EXPECT_EQ(world.peers(2, Tier::rdma).size(), 0U);
    EXPECT_THAT(groups_of(world, Tier::fabric), ElementsAre("0-5"));
}

TEST(Cluster, InAMixAHostOutsideTheFabricsIsAGroupOfItsOwn) {
    const Cluster world = parse_cluster(hosts_text({1, 0, 1, 0}, 2));
    EXPECT_THAT(groups_of(world, Tier::fabric), ElementsAre("0-1, 4-5", "2-3", "6-7"));
    EXPECT_THAT(world.hosts_of_domain(0), ElementsAre(0, 2));
    EXPECT_EQ(world.tier(0, 4), Tier::fabric);
    EXPECT_EQ(world.tier(2, 6), Tier::rdma);
    EXPECT_FALSE(world.shape());
    EXPECT_FALSE(world.coordinates(0));
    EXPECT_EQ(world.unevenness(), "domain 0 has 2 hosts and domain 1 has 1");
}

TEST(Cluster, AFabricNeedsANonzeroIdAndAnEqualClique) {
    const std::string zero(32, '0');
    const std::string half_zero = "00000000000000000123456789abcdef";
    EXPECT_EQ(tier_between(in_fabric(""), in_fabric("")), Tier::rdma);
    EXPECT_EQ(tier_between(in_fabric(zero), in_fabric(zero)), Tier::rdma);
    EXPECT_EQ(tier_between(in_fabric("a", 32766), in_fabric("b", 32766)), Tier::rdma);
    EXPECT_EQ(tier_between(in_fabric("a", 1), in_fabric("a", 2)), Tier::rdma);
    EXPECT_EQ(tier_between(in_fabric("a", 0), in_fabric("a", 0)), Tier::fabric);
    EXPECT_EQ(tier_between(in_fabric(half_zero), in_fabric("00000000-0000-0000-0123-456789ABCDEF")),
              Tier::fabric);
}

TEST(Cluster, RanksThatShareADeviceCountOnceAndShareCoordinates) {
    const Cluster world =
        parse_cluster(record_text(0, "a", 0, R"(, "partition": 1)") + record_text(1, "a", 0) +
                      record_text(2, "a", 0) + record_text(3, "b", 0) + record_text(4, "b", 1));
    EXPECT_EQ(world.accelerator_count(), 3U);
    EXPECT_EQ(world.device_count(), 4U);
    EXPECT_EQ(world.shape(), (Coordinates{2, 1, 2}));
    EXPECT_EQ(world.coordinates(0), (Coordinates{0, 0, 1}));
    EXPECT_EQ(rank_ranges(Peers(world.ranks_at({0, 0, 0}))), "1-2");
}

TEST(Cluster, AnUnevenOneSaysWhyAndKeepsItsTiers) {
    const Cluster split = parse_cluster(
        record_text(0, "a", 0, in_fabric("1")) + record_text(1, "a", 1, in_fabric("2")) +
        record_text(2, "b", 0, in_fabric("1")) + record_text(3, "b", 1, in_fabric("2")));
    EXPECT_EQ(split.unevenness(), "host a is in more than one domain");
    EXPECT_EQ(split.tier(0, 1), Tier::node);
    EXPECT_EQ(split.tier(0, 2), Tier::fabric);
    EXPECT_EQ(split.tier(0, 3), Tier::rdma);

    const std::string even = hosts_text({0, 0}, 2);
    EXPECT_EQ(parse_cluster(even + record_text(4, "h1", 2)).unevenness(),
              "host h0 has 2 devices and host h1 has 3");
    const Cluster idle = parse_cluster(even + R"({"rank": 4, "host": "h0", "pci": null})");
    EXPECT_EQ(idle.unevenness(), "rank 4 has no accelerator");
    EXPECT_EQ(idle.accelerator_count(), 4U);
    EXPECT_EQ(idle.tier(0, 4), Tier::node);
}

TEST(Cluster, PeersAndGroupsFollowFromTheRecordsOfAnyRanks) {
    for_all([] {
        Numbers hosts(pick(1, 12));
        Numbers fabrics;
        std::set<std::pair<unsigned, unsigned>> gpus;
        std::string text;
        for (Rank rank = 0; rank < hosts.size(); ++rank) {
            hosts[rank] = pick(0, 4);
            fabrics.push_back(pick(0, 2));
            const unsigned gpu = pick(0, 2);
            gpus.emplace(hosts[rank], gpu);
            text.insert(pick(0, 1) * text.size(),
                        record_text(rank, std::to_string(hosts[rank]), gpu,
                                    in_fabric(std::to_string(fabrics[rank]))));
        }
        const Cluster world = parse_cluster(text);
        RC_ASSERT(world.accelerator_count() == gpus.size());
        for (Rank a = 0; a < world.size(); ++a) {
            std::map<Tier, Numbers> expected;
            for (Rank b = 0; b < world.size(); ++b) {
                const bool joined = fabrics[a] != 0 && fabrics[a] == fabrics[b];
                const Tier apart = joined ? Tier::fabric : Tier::rdma;
                const Tier tier = hosts[a] == hosts[b] ? Tier::node : apart;
                expected[tier].push_back(b);
                RC_ASSERT(world.tier(a, b) == tier);
            }
            for (const Tier tier : all_tiers) {
                RC_ASSERT(copy_of(world.peers(a, tier)) == expected[tier]);
                const Groups& groups = world.groups(tier);
                if (groups.size() > 0) RC_ASSERT(groups.around(a)[groups.position(a)] == a);
            }
        }
    });
}

TEST(Cluster, CoordinatesLeadBackToTheRankWhereverALauncherPutsIt) {
    for_all([] {
        const Coordinates shape{pick(1, 3), pick(1, 3), pick(1, 3)};
        Numbers ranks(std::size_t{shape[0]} * shape[1] * shape[2]);
        std::iota(ranks.begin(), ranks.end(), 0);
        for (unsigned at = 1; at < ranks.size(); ++at) std::swap(ranks[at], ranks[pick(0, at)]);
        std::string text;
        for (unsigned at = 0; at < ranks.size(); ++at) {
            text += record_text(ranks[at], std::to_string(at / shape[2]), at % shape[2],
                                in_fabric(std::to_string(1 + at / shape[2] / shape[1])));
        }
        const Cluster world = parse_cluster(text);
        RC_ASSERT(world.shape() == shape);
        for (unsigned at = 0; at < ranks.size(); ++at) {
            const Coordinates place = world.coordinates(ranks[at]).value();
            RC_ASSERT(place[2] == at % shape[2]);
            RC_ASSERT(copy_of(Peers(world.ranks_at(place))) == Numbers{ranks[at]});
        }
    });
}

}  // namespace
}  // namespace ft::test
