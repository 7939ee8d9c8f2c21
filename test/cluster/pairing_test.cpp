#include "topo/cluster/agreement.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/property.hpp"
#include "topo/base/text.hpp"

namespace ft::test {
namespace {

using namespace cluster;
using RailList = std::vector<Record::Rail>;

Record::Rail rail_on(std::uint32_t id, const std::string& subnet = "",
                     const std::string& network = "") {
    return {.id = id, .network = network, .subnet = subnet};
}

RankTable two_ranks(const RailList& first, const RailList& second) {
    RankTable::Builder builder;
    builder.add({.rank = 0, .host = "a", .rails = first}, 1);
    builder.add({.rank = 1, .host = "b", .rails = second}, 2);
    return std::move(builder).finish();
}

/// The pairs by id: "0-4 1-5".
std::string paired(const RailList& first, const RailList& second, Wiring flags = {}) {
    std::vector<std::string> words;
    for (const auto [local, remote, weight] :
         agreed_pairs(ends_of(two_ranks(first, second), 0, 1), flags))
        words.push_back(fmt::format("{}-{}", *first[local].id, *second[remote].id));
    return join(words, " ");
}

TEST(Pairing, EqualIdsMeetWhereverTheyStandInTheLists) {
    EXPECT_EQ(paired({rail_on(0), rail_on(1), rail_on(2)}, {rail_on(1), rail_on(2), rail_on(3)}),
              "0-3 1-1 2-2");
    EXPECT_EQ(paired({rail_on(0), rail_on(1)}, {rail_on(4), rail_on(5)}), "0-4 1-5");
}

TEST(Pairing, TheSubnetCountsBeforeTheId) {
    EXPECT_EQ(paired({rail_on(0, "x"), rail_on(1, "y")}, {rail_on(0, "y"), rail_on(1, "x")}),
              "0-1 1-0");
    EXPECT_EQ(paired({rail_on(0, "x"), rail_on(1, "y")}, {rail_on(1, "x")}), "0-1");
    EXPECT_EQ(paired({rail_on(0, "x"), rail_on(1)}, {rail_on(0), rail_on(1, "x")}), "0-1 1-0");
}

TEST(Pairing, TheSideWithFewerRailsIsLoadedEvenly) {
    EXPECT_EQ(paired({rail_on(0), rail_on(1), rail_on(2)}, {rail_on(1), rail_on(2)}),
              "0-1 1-1 2-2");
    EXPECT_EQ(paired({rail_on(0), rail_on(1)}, {rail_on(0), rail_on(1), rail_on(2), rail_on(3)}),
              "0-0 0-2 1-1 1-3");
}

TEST(Pairing, SubnetsMeetOnlyIfRoutedAndNetworksNever) {
    const RailList first{rail_on(0, "a", "roce"), rail_on(1, "b", "roce")};
    const RailList second{rail_on(1, "c", "roce"), rail_on(0, "d", "roce")};
    EXPECT_EQ(paired(first, second), "");
    EXPECT_EQ(paired(first, second, Wiring{.routed = true}), "0-0 1-1");
    EXPECT_EQ(paired(first, {rail_on(0, "a", "efa")}, Wiring{.routed = true}), "");
    EXPECT_EQ(paired(first, {}), "");
}

std::ptrdiff_t times_paired(const std::vector<RailPair>& pairs, std::size_t a, std::size_t b) {
    return std::ranges::count_if(
        pairs, [&](const RailPair& pair) { return pair.local == a && pair.remote == b; });
}

RailList some_rails(const std::vector<std::string>& subnets) {
    RailList rails;
    for (std::uint32_t id = 0; id < 8; ++id) {
        if (pick(0, 1) == 1)
            rails.push_back(
                rail_on(id, subnets[pick(1, static_cast<unsigned>(subnets.size())) - 1]));
    }
    return rails;
}

TEST(Pairing, BothSidesAgreeAndUseEveryRailThatCanMeetOne) {
    for_all([] {
        const RailList first = some_rails({"", "x", "y"});
        const RailList second = some_rails({"", "x", "y"});
        const RankTable rank_table = two_ranks(first, second);
        const std::vector<RailPair> pairs = agreed_pairs(ends_of(rank_table, 0, 1), {});
        std::vector<RailPair> mirrored = agreed_pairs(ends_of(rank_table, 1, 0), {});
        for (RailPair& pair : mirrored) std::swap(pair.local, pair.remote);
        RC_ASSERT(pairs == mirrored);
        for (std::size_t a = 0; a < first.size(); ++a) {
            for (std::size_t b = 0; b < second.size(); ++b) {
                const bool can_meet = first[a].subnet.empty() || second[b].subnet.empty() ||
                                      first[a].subnet == second[b].subnet;
                RC_ASSERT(times_paired(pairs, a, b) <= (can_meet ? 1 : 0));
                if (!can_meet) continue;
                RC_ASSERT(std::ranges::count(pairs, a, &RailPair::local) > 0);
                RC_ASSERT(std::ranges::count(pairs, b, &RailPair::remote) > 0);
            }
        }
    });
}

TEST(Pairing, WithinASubnetLoadsDifferByOneAtMostAndEqualIdsPair) {
    for_all([] {
        const RailList first = some_rails({"x", "y"});
        const RailList second = some_rails({"x", "y"});
        const std::vector<RailPair> pairs =
            agreed_pairs(ends_of(two_ranks(first, second), 0, 1), {});
        const auto is_even = [&](const RailList& rails, std::size_t RailPair::*side) {
            std::map<std::string, std::vector<std::ptrdiff_t>> loads;
            for (std::size_t at = 0; at < rails.size(); ++at)
                loads[rails[at].subnet].push_back(std::ranges::count(pairs, at, side));
            return std::ranges::all_of(loads, [](const auto& subnet) {
                return std::ranges::max(subnet.second) - std::ranges::min(subnet.second) <= 1;
            });
        };
        RC_ASSERT(is_even(first, &RailPair::local) && is_even(second, &RailPair::remote));
        for (std::size_t a = 0; a < first.size(); ++a) {
            for (std::size_t b = 0; b < second.size(); ++b) {
                if (first[a].id == second[b].id && first[a].subnet == second[b].subnet)
                    RC_ASSERT(times_paired(pairs, a, b) == 1);
            }
        }
    });
}

}  // namespace
}  // namespace ft::test
