#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/property.hpp"
#include "test/support/scratch.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/cluster/agreement.hpp"
#include "topo/cluster/reader.hpp"

namespace ft::test {
namespace {

using cluster::parse_offer;
using cluster::RailOffer;
using testing::HasSubstr;

/// "0-4 75%, 1-5 25%", by id.
std::string offered_pairs(const RailOffer& local, const RailOffer& remote, Wiring flags = {}) {
    std::vector<std::string> words;
    for (const auto& [from, to, weight] : agreed_pairs(ends_of(local, remote), flags))
        words.push_back(
            fmt::format("{}-{} {:.0f}%", *local[from].id, *remote[to].id, weight * 100));
    return join(words, ", ");
}

/// Rails from id 0 on, with these Gb/s. 0 is unknown.
RailOffer offer_of_speeds(const std::vector<unsigned>& speeds) {
    RailOffer offer;
    for (const unsigned speed : speeds) {
        offer.rails.push_back({.id = static_cast<std::uint32_t>(offer.rails.size()),
                               .bandwidth = Bandwidth::reported_gbps(speed)});
    }
    return offer;
}

/// One of eight GPUs on two sockets. Each has `width` rails, and each rail a subnet of its own.
RailOffer offer_on_rail(unsigned gpu, unsigned width = 1) {
    RailOffer offer;
    for (std::uint32_t id = 0; id < 8 * width; ++id) {
        const bool is_own = id / width == gpu;
        auto& rail = (is_own ? offer.rails : offer.backups).emplace_back();
        rail = {.id = id, .subnet = fmt::format("10.{}.0.0/16", id)};
        if (!is_own) rail.cost = id / width / 4 == gpu / 4 ? 3 : 5;
    }
    return offer;
}

/// The file holds offers as version 1.2 of the API wrote them, so never write it anew.
TEST(Offers, ThoseOfFormat1StayReadableAndPairAsTheyDid) {
    std::vector<RailOffer> offers;
    for (const auto& line : split(read_file(SOURCE_DIR "/test/data/offers-format-1.txt"), '\n')) {
        offers.push_back(parse_offer(line));
        EXPECT_EQ(offer_line(offers.back()), line);
    }
    ASSERT_EQ(offers.size(), 5U);
    EXPECT_EQ(offered_pairs(offers[0], offers[1]), "0-0 100%");
    EXPECT_EQ(offered_pairs(offers[0], offers[1], Wiring{.routed = true}), "0-2 100%");
    EXPECT_EQ(offered_pairs(offers[2], offers[3]), "5-4 25%, 4-5 75%");
    EXPECT_EQ(offered_pairs(offers[0], offers[2]), "");
    EXPECT_EQ(offered_pairs(offers[2], offers[4]), "");
}

TEST(Offers, AStoredOneIsReadAsSavedAndABadOneNamesItsFault) {
    const std::string head = R"({"format":1,"kind":"offer",)";
    EXPECT_EQ(parse_offer("\xef\xbb\xbf" + head + R"("later":[{}],"host":7,"Rails":[0]})" + "\r\n"),
              offer_of_speeds({0}));
    const std::map<std::string, std::string> faults{
        {"", "the offer is cut short"},
        {head + R"("rails":[{"id":0})", "the offer is cut short"},
        {"[]", "an offer must be a JSON object"},
        {R"({"rank":0,"host":"a","pci":null,"rails":[0]})", "'kind' is missing"},
        {R"({"format":1,"kind":"snapshot"})", R"('kind' must be "offer")"},
        {R"({"format":2,"rails":"new"})", "the offer has format 2"},
        {head + R"("rails":["eth0"]})", "'id' is missing"},
        {head + R"("rails":[1],"backups":[1]})", "rail 1 is given twice"},
        {head + R"("rails":[{"id":0,"function":256}]})", "'function' must be"},
        {head + R"("wiring":"mesh","rails":[]})", "'wiring' must be"},
        {head + R"("rails":[],"backups":7})", "'backups' must be"},
        {head + std::string(70'000, ' '), "longer than an offer's limit"}};
    for (const auto& fault : faults)
        EXPECT_THAT(error_of([&] { parse_offer(fault.first); }), HasSubstr(fault.second));
}

TEST(Offers, APairWeighsWhatItsSlowerEndCarries) {
    const auto weighed = [](const std::vector<unsigned>& ours,
                            const std::vector<unsigned>& theirs) {
        return offered_pairs(offer_of_speeds(ours), offer_of_speeds(theirs));
    };
    EXPECT_EQ(weighed({400, 100}, {400, 100}), "0-0 80%, 1-1 20%");
    EXPECT_EQ(weighed({400, 100}, {100, 100}), "0-0 50%, 1-1 50%");
    EXPECT_EQ(weighed({400, 100}, {0, 0}), "0-0 80%, 1-1 20%");
    EXPECT_EQ(weighed({0, 0}, {0, 0}), "0-0 50%, 1-1 50%");
    EXPECT_EQ(weighed({100, 100}, {100, 100, 100}), "0-0 25%, 0-2 25%, 1-1 50%");
    EXPECT_EQ(weighed({100}, {300, 100}), "0-0 75%, 0-1 25%");
}

TEST(Offers, ASpareNicJoinsThePartnerThatHasRoom) {
    const RailOffer three = offer_of_speeds({100, 100, 100});
    EXPECT_EQ(offered_pairs(offer_of_speeds({400, 100}), three), "0-0 33%, 1-1 33%, 0-2 33%");
    EXPECT_EQ(offered_pairs(offer_of_speeds({100, 400}), three), "0-0 33%, 1-1 33%, 1-2 33%");
}

RailOffer offer_on_network(const char* network, const std::vector<unsigned>& speeds,
                           const std::vector<std::string>& subnets = {"s"}) {
    RailOffer offer = offer_of_speeds(speeds);
    for (auto& rail : offer.rails) {
        rail.network = network;
        rail.subnet = subnets[*rail.id % subnets.size()];
    }
    return offer;
}

TEST(Offers, FastNicsFindEachOtherWhereTheNetworkSurelyJoinsThem) {
    const auto crossed = [](const char* network, const std::vector<std::string>& subnets,
                            Wiring flags) {
        return offered_pairs(offer_on_network(network, {400, 100}, subnets),
                             offer_on_network(network, {100, 400}, subnets), flags);
    };
    const std::string by_speed = "1-0 20%, 0-1 80%";  // in the order of the lesser offer
    const std::string by_id = "0-0 50%, 1-1 50%";
    EXPECT_EQ(crossed("roce", {"s"}, Wiring()), by_speed);
    EXPECT_EQ(crossed("ip", {"s"}, Wiring()), by_speed);
    EXPECT_EQ(crossed("efa", {""}, Wiring()), by_speed);
    EXPECT_EQ(crossed("infiniband", {"s"}, Wiring{.routed = true}), by_speed);
    EXPECT_EQ(crossed("infiniband", {"s"}, Wiring()), by_id);
    EXPECT_EQ(crossed("roce", {""}, Wiring()), by_id);
    EXPECT_EQ(crossed("roce", {"s"}, Wiring{.isolated = true}), by_id);
    EXPECT_EQ(crossed("roce", {"s", "t"}, Wiring{.routed = true}), by_id);

    const auto paired = [](const std::vector<unsigned>& ours, const std::vector<unsigned>& theirs) {
        return offered_pairs(offer_on_network("roce", ours), offer_on_network("roce", theirs));
    };
    EXPECT_EQ(paired({400, 380}, {380, 400}), by_id);
    EXPECT_EQ(paired({400, 0}, {100, 400}), "0-0 20%, 1-1 80%");
    EXPECT_EQ(paired({100, 200, 400, 100}, {400, 100, 200, 100}),
              "0-1 12%, 1-2 25%, 2-0 50%, 3-3 12%");

    RailOffer ours = offer_on_network("efa", {400, 100});
    RailOffer theirs = offer_on_network("efa", {100, 400});
    ours.rails[0].function = theirs.rails[0].function = 0;
    EXPECT_EQ(offered_pairs(ours, theirs), by_id);
}

TEST(Offers, EfasPairInTheOrderOfTheirFunctions) {
    const auto efas = [](const std::vector<std::uint8_t>& functions) {
        RailOffer offer = offer_of_speeds(std::vector<unsigned>(functions.size(), 100));
        for (std::size_t at = 0; at < functions.size(); ++at)
            offer.rails[at].function = functions[at];
        return offer;
    };
    EXPECT_EQ(offered_pairs(efas({0, 0, 1, 1}), efas({1, 0, 0, 1})),
              "0-1 25%, 1-2 25%, 2-0 25%, 3-3 25%");
    EXPECT_EQ(offered_pairs(efas({0, 1}), efas({1, 0, 1, 0})),
              "0-1 25%, 0-3 25%, 1-0 25%, 1-2 25%");
    EXPECT_EQ(offered_pairs(efas({1, 0}), offer_of_speeds({100, 100})), "0-0 50%, 1-1 50%");
}

TEST(Offers, GpusOnIsolatedRailsMeetOnOneEndsRailsAndLoadAllRailsAlike) {
    for (const unsigned width : {1U, 2U}) {
        std::vector<int> loads(std::size_t{8} * width);
        for (unsigned at = 0; at < 64; ++at) {
            const RailOffer local = offer_on_rail(at / 8, width);
            const RailOffer remote = offer_on_rail(at % 8, width);
            const auto pairs = agreed_pairs(ends_of(local, remote), Wiring());
            EXPECT_EQ(pairs.size(), width);
            for (const cluster::RailPair& pair : pairs) {
                EXPECT_EQ(local[pair.local].id, remote[pair.remote].id);
                EXPECT_TRUE(pair.local < width || pair.remote < width);
                ++loads[*local[pair.local].id];
            }
        }
        EXPECT_THAT(loads, testing::Each(testing::AnyOf(7, 9)));
    }
}

TEST(Offers, TheEndWithTheCheaperBackupMovesAndTwoBackupsAreTheLastResort) {
    RailOffer local = offer_on_rail(0);
    RailOffer remote = offer_on_rail(1);
    local.backups[0].cost = 2;
    EXPECT_EQ(offered_pairs(local, remote), "1-1 100%");
    local.backups.erase(local.backups.begin());
    EXPECT_EQ(offered_pairs(local, remote), "0-0 100%");
    remote.backups.erase(remote.backups.begin());
    EXPECT_EQ(offered_pairs(local, remote), "2-2 100%");
    EXPECT_EQ(offered_pairs(local, remote, Wiring{.routed = true}), "0-1 100%");
    EXPECT_EQ(offered_pairs(local, remote, Wiring{.routed = true, .isolated = true}), "2-2 100%");
}

RailOffer any_offer() {
    const unsigned subnets = pick(1, 4);
    RailOffer offer;
    for (std::uint32_t id = 0; id < 6; ++id) {
        const unsigned role = pick(0, 3);
        if (role == 0) continue;
        auto& rail = (role == 1 ? offer.rails : offer.backups).emplace_back();
        rail = {.id = id,
                .network = "roce",
                .subnet = std::string(pick(0, subnets), 's'),
                .bandwidth = Bandwidth::reported_gbps(100 * pick(0, 3)),
                .cost = role == 1 ? 0 : pick(0, 2)};
        if (pick(0, 1) == 1) rail.function = static_cast<std::uint8_t>(pick(0, 1));
    }
    offer.wiring.is_stated = pick(0, 3) > 0;
    if (offer.wiring.is_stated && pick(0, 2) == 0)
        offer.wiring.known = Wiring{pick(0, 1) == 0, pick(0, 1) == 0};
    return offer;
}

TEST(Offers, BothEndsAgreeAndRecordsPairAsOffersDo) {
    for_all([] {
        const RailOffer ours = any_offer();
        const RailOffer theirs = pick(0, 9) == 0 ? ours : any_offer();
        const Wiring flags{pick(0, 3) == 0, pick(0, 3) == 0};
        RC_ASSERT(parse_offer(offer_line(ours)) == ours);
        const auto pairs = agreed_pairs(ends_of(ours, theirs), flags);
        auto mirrored = agreed_pairs(ends_of(theirs, ours), flags);
        for (cluster::RailPair& pair : mirrored) std::swap(pair.local, pair.remote);
        RC_ASSERT(pairs == mirrored);
        double total = 0;
        for (const cluster::RailPair& pair : pairs) total += pair.weight;
        RC_ASSERT(pairs.empty() || std::abs(total - 1) < 1e-9);

        const auto line = [](cluster::Rank rank, const RailOffer& offer) {
            return cluster::record_line({.rank = rank,
                                         .host = "h",
                                         .rails = offer.rails,
                                         .backups = offer.backups,
                                         .wiring = offer.wiring});
        };
        const cluster::Rank own = ends_of(ours, theirs).local_first ? 0 : 1;
        const auto world = cluster::parse_cluster(line(own, ours) + "\n" + line(1 - own, theirs));
        RC_ASSERT(agreed_pairs(ends_of(world.rank_table(), own, 1 - own), flags) == pairs);
        RC_ASSERT(world.rank_table().record(own).backups == ours.backups);
        RC_ASSERT(world.rank_table().record(own).wiring == ours.wiring);
    });
}

TEST(Offers, AnEndThatStatesNoWiringIsPairedWithByTheFlagsAlone) {
    for_all([] {
        RailOffer ours = any_offer();
        RailOffer older = any_offer();
        older.wiring = {};
        const Wiring flags{pick(0, 1) == 0, pick(0, 1) == 0};
        const auto pairs = agreed_pairs(ends_of(ours, older), flags);
        ours.wiring = {};
        RC_ASSERT(pairs == pair_ends(ends_of(ours, older), flags));
    });
}

TEST(Offers, AFlagAtOneEndChangesNothingOrIsNoticed) {
    for_all([] {
        RailOffer ours = any_offer();
        RailOffer theirs = any_offer();
        ours.wiring.is_stated = theirs.wiring.is_stated = true;
        const Wiring flags{pick(0, 1) == 0, pick(0, 1) == 0};
        auto at_peer = agreed_pairs(ends_of(theirs, ours), {});
        for (cluster::RailPair& pair : at_peer) std::swap(pair.local, pair.remote);
        const bool agree = at_peer == agreed_pairs(ends_of(ours, theirs), flags);
        RC_ASSERT(agree != depends_on_flags(ends_of(ours, theirs), flags));
        RC_ASSERT(agree || (!ours.wiring.known && !theirs.wiring.known));
    });
}

/// One GPU of a host whose NICs are all in `subnet`, with the others as its backups.
RailOffer stating(const char* wiring, unsigned gpu, const std::string& subnet) {
    RailOffer offer = offer_on_rail(gpu);
    for (auto* const list : {&offer.rails, &offer.backups}) {
        for (auto& rail : *list) {
            rail.network = "roce";
            rail.subnet = subnet;
        }
    }
    offer.wiring = {true, parse_wiring(wiring)};
    return offer;
}

TEST(Offers, TheWiringThatEitherEndStatesDecidesWithoutFlags) {
    const auto paired = [](const char* ours, const char* theirs, const char* their_subnet,
                           Wiring flags = {}) {
        return offered_pairs(stating(ours, 0, "a"), stating(theirs, 3, their_subnet), flags);
    };
    EXPECT_EQ(paired("unknown", "unknown", "a"), "0-3 100%");
    EXPECT_EQ(paired("isolated", "unknown", "a"), "0-0 100%");
    EXPECT_EQ(paired("unknown", "routed", "b"), "0-3 100%");
    EXPECT_EQ(paired("subnets", "unknown", "b", {.routed = true}), "");
    EXPECT_EQ(paired("routed", "isolated,routed", "b"), "0-0 100%");
    EXPECT_EQ(paired("routed", "subnets", "b"), "");
}

TEST(Offers, IsolatedRailsWithASubnetEachStillPairWhenALostCardHasShiftedTheIds) {
    RailOffer whole = offer_on_network("roce", {400, 400, 400}, {"a", "b", "c"});
    RailOffer reduced = offer_on_network("roce", {400, 400}, {"b", "c"});
    whole.wiring = {true, Wiring{.isolated = true}};
    reduced.wiring.is_stated = true;
    EXPECT_THAT(offered_pairs(whole, reduced),
                testing::AllOf(HasSubstr("1-0 50%"), HasSubstr("2-1 50%")));
}

TEST(Offers, EndsThatKnowNothingAndShareNoSubnetPairEqualIds) {
    const RailOffer ours = stating("unknown", 0, "a");
    EXPECT_EQ(offered_pairs(ours, stating("unknown", 0, "b")), "0-0 100%");
    RailOffer theirs = stating("unknown", 3, "b");
    EXPECT_EQ(offered_pairs(ours, theirs), "0-0 100%");
    EXPECT_EQ(offered_pairs(ours, theirs, {.isolated = true}), "0-0 100%");
    EXPECT_EQ(offered_pairs(ours, theirs, {.routed = true}), "0-3 100%");
    theirs.backups.back().subnet = "a";
    EXPECT_EQ(offered_pairs(ours, theirs), "0-7 100%");
}

TEST(Offers, WhereThereIsNoPairTheCauseIsNamed) {
    const auto why = [](const RailOffer& ours, const RailOffer& theirs, Wiring flags = {}) {
        EXPECT_EQ(offered_pairs(ours, theirs, flags), "");
        return why_no_pairs(ends_of(ours, theirs), flags, {"A", "B", "pass the flag"});
    };
    const auto alone = [](RailOffer offer) {
        offer.backups.clear();
        return offer;
    };
    const RailOffer first = alone(stating("unknown", 0, "a"));
    EXPECT_EQ(why(first, {}), "B has no NIC to offer");
    EXPECT_EQ(why(first, offer_on_network("efa", {100})), "A is on roce, and B on efa");
    EXPECT_EQ(why(first, offer_on_network("roce", {100})),
              "they share no subnet. If routers join them, pass the flag");
    EXPECT_THAT(why(first, stating("subnets", 0, "b")),
                HasSubstr("no subnet. The wiring is 'unknown' at A and 'subnets' at B"));
    EXPECT_THAT(why(first, alone(stating("unknown", 3, "b"))),
                HasSubstr("no subnet and no NIC id. If routers join all"));
    EXPECT_EQ(why(first, alone(stating("unknown", 3, "a")), {.isolated = true}),
              "the rails are isolated, and they have no NIC id in common within a subnet");
}

}  // namespace
}  // namespace ft::test
