#include "core/survey/verdict.hpp"

#include <set>

#include <gmock/gmock.h>

#include "test/core/survey/simulated_site.hpp"
#include "test/support/property.hpp"
#include "topo/formats/survey_file.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// "dead h1 n2", with a question mark if it may be the other end.
std::vector<std::string> findings_in(const survey::Observations& seen) {
    std::vector<std::string> found;
    for (const survey::Finding& one : survey::judge(seen).findings) {
        found.push_back(fmt::format(
            "{}{}{}{}", name_of(one.kind), one.host ? fmt::format(" h{}", *one.host) : "",
            one.port ? fmt::format(" n{}", *one.port) : "", one.is_either_end ? "?" : ""));
    }
    return found;
}

std::vector<std::string> findings_at(const SimulatedSite& site) {
    return findings_in(site.observe());
}

TEST(SurveyRounds, PartnersAgreeAndEachHostHasEnough) {
    for (std::size_t count = 2; count < 70; ++count) {
        for (std::size_t host = 0; host < count; ++host) {
            const auto partners = survey::partners_of(host, count);
            std::set<std::size_t> others;
            for (std::size_t round = 0; round < partners.size(); ++round) {
                if (!partners[round]) continue;
                EXPECT_EQ(survey::partners_of(*partners[round], count)[round], host) << count;
                EXPECT_TRUE(others.insert(*partners[round]).second && partners[round] != host);
            }
            EXPECT_GE(others.size(), count == 2 ? 1U : 2U) << host << " of " << count;
        }
    }
}

TEST(SurveyVerdict, AHealthySiteHasOnlyItsWiring) {
    for (const bool isolated : {false, true}) {
        const survey::Observations seen = SimulatedSite(5, 4, isolated).observe();
        EXPECT_THAT(findings_in(seen), IsEmpty());
        EXPECT_EQ(survey::judge(seen).wiring, (Wiring{false, isolated}));
    }
}

TEST(SurveyVerdict, NamesJustThePlantedFaultsAndNeverAHealthyPort) {
    for_all(
        [] {
            SimulatedSite site(pick(12, 40), static_cast<int>(pick(3, 8)), true);
            std::set<std::string> planted;
            std::set<unsigned> hosts;
            // Any two hosts leave each healthy one a healthy partner, if all have three.
            for (unsigned left = site.hosts.size() % 2 == 0 ? 2 : 1; left > 0; --left)
                hosts.insert(pick(0, site.hosts.size() - 1));
            for (const unsigned host : hosts) {
                auto& ports = site.hosts[host];
                const unsigned port = pick(0, ports.size() - 2);
                const unsigned kind = pick(0, 2);
                planted.insert(fmt::format(
                    "{} h{} n{}", std::array{"dead", "slow", "miscabled"}[kind], host, port));
                if (kind == 0) ports[port].network.reset();
                if (kind == 1) ports[port].gbps = pick(1, 250);
                if (kind != 2) continue;
                std::swap(ports[port].network, ports[port + 1].network);
                planted.insert(fmt::format("miscabled h{} n{}", host, port + 1));
            }
            for (auto& ports : site.hosts) {
                for (SimulatedPort& port : ports) port.gbps *= pick(92, 100) / 100.0;
            }
            const std::vector<std::string> found = findings_at(site);
            RC_ASSERT(std::set(found.begin(), found.end()) == planted);
        },
        150);
}

TEST(SurveyVerdict, ARackThatIsMiscabledAlikeDoesNotVouchForItself) {
    SimulatedSite site(32, 2, true);
    for (std::size_t host = 8; host < 16; ++host)
        std::swap(site.hosts[host][0].network, site.hosts[host][1].network);
    const auto found = findings_at(site);
    EXPECT_EQ(found.size(), 16U);
    EXPECT_THAT(found, testing::Each(testing::MatchesRegex("miscabled h(8|9|1[0-5]) n[01]")));
}

TEST(SurveyVerdict, AHealthyHostAmongFaultyPartnersIsUntestedAndNotBlamed) {
    for (const bool is_dead : {true, false}) {
        SimulatedSite site(16, 2, true);
        for (const auto partner : survey::partners_of(4, 16))
            site.hosts[*partner][0] = {is_dead ? std::nullopt : std::optional(0), 50};
        const std::string kind = is_dead ? "dead" : "slow";
        EXPECT_THAT(findings_at(site), ElementsAre(kind + " h3 n0", kind + " h5 n0",
                                                   kind + " h12 n0", "untested h4 n0"));
    }
}

TEST(SurveyVerdict, ADeadSwitchFailsEveryHost) {
    SimulatedSite site(3, 2, true);
    for (auto& ports : site.hosts) ports[1].network.reset();
    EXPECT_THAT(findings_at(site), ElementsAre("dead h0 n1?", "dead h1 n1?", "dead h2 n1?"));
}

TEST(SurveyVerdict, TwoHostsTellTheEndWhereTheRailsAreJoined) {
    SimulatedSite site(2, 4, false);
    site.add_port({9, 390, false});
    site.hosts[1][2].network = 9;
    EXPECT_THAT(findings_at(site), ElementsAre("miscabled h1 n2"));
}

TEST(SurveyVerdict, TwoCablesInOneIsolatedSwitchDoNotBlameOnlyTheHealthyHost) {
    SimulatedSite site(2, 4, true);
    site.hosts[1][0].network = 1;
    EXPECT_THAT(findings_at(site), testing::Contains("miscabled h1 n0?"));
}

std::string roles_at(const SimulatedSite& site) {
    std::string roles;
    const survey::SurveyVerdict verdict = survey::judge(site.observe());
    for (const survey::PortVerdict& port : verdict.ports[0]) roles += port.is_rail ? 'R' : 's';
    return roles;
}

TEST(SurveyVerdict, RolesFollowTheNetworksAndNotTheGuess) {
    for (const bool isolated : {false, true}) {
        SimulatedSite site(2, 6, isolated);
        site.add_port({9});
        site.add_port({9});
        EXPECT_EQ(roles_at(site), "RRRRRRss");
    }
    SimulatedSite joined(2, 4, false);
    joined.add_port({0, 390, false});
    EXPECT_EQ(roles_at(joined), "RRRRR");
}

TEST(SurveyVerdict, ADeadRailTurnsNoPlaneIntoASideNetwork) {
    SimulatedSite site(2, 2, false);
    site.add_port({1});
    site.add_port({1});
    site.hosts[0][3].network.reset();
    site.hosts[1][3].network.reset();
    EXPECT_EQ(roles_at(site), "RRRR");
}

TEST(SurveyVerdict, ASideNicIsNoFaultWhenItIsSlowOrReachesNobody) {
    SimulatedSite site(2, 4, false);
    site.add_port({0, 90, false});
    site.add_port({std::nullopt, 90, false});
    const survey::SurveyVerdict verdict = survey::judge(site.observe());
    EXPECT_FALSE(verdict.has_fault());
    EXPECT_TRUE(verdict.ports[0][4].is_slow);
}

TEST(SurveyVerdict, AHostOfASlowerModelFailsNeitherItselfNorItsPartners) {
    SimulatedSite site(4, 2, true);
    for (SimulatedPort& port : site.hosts[1]) port.gbps = 195;
    survey::Observations seen = site.observe();
    EXPECT_THAT(findings_in(seen), ElementsAre("slow h1 n0", "slow h1 n1"));
    for (survey::Port& port : seen.hosts[1].ports) {
        port.kind = "older";
        port.calculated_gbps = 200;
    }
    EXPECT_THAT(findings_in(seen), IsEmpty());
}

TEST(SurveyVerdict, AHostWhoseLinksHaveAllTrainedBadlyFailsAgainstHostsOfItsModel) {
    SimulatedSite site(4, 1, true);
    site.hosts[1][0].gbps = 195;
    survey::Observations seen = site.observe();
    for (survey::Host& host : seen.hosts) host.ports[0].slot = "the same";
    seen.hosts[1].ports[0].kind = "ConnectX at half the width";
    seen.hosts[1].ports[0].calculated_gbps = 200;
    EXPECT_THAT(findings_in(seen), ElementsAre("slow h1 n0"));
}

TEST(SurveyVerdict, WrongBytesAreNotExcusedByGoodOnesWithOtherPartners) {
    survey::Observations seen = SimulatedSite(4, 2, true).observe();
    seen.meetings[0].alone[1].readings[1] = {.failure = "it differs", .is_corrupt = true};
    EXPECT_THAT(findings_in(seen), ElementsAre("corrupt h0 n1?", "corrupt h1 n1?"));
}

TEST(SurveyVerdict, ARailThatIsSlowOnlyBesideTheOthersWarns) {
    survey::Observations seen = SimulatedSite(2, 4, true).observe();
    seen.meetings[0].together = seen.meetings[0].alone;
    seen.meetings[0].together[2].readings[0].gbps = 190;
    EXPECT_THAT(findings_in(seen), ElementsAre("slow_together h0 n2", "slow_together h1 n2"));
}

TEST(SurveyVerdict, AHostThatHasLostARailIsNamed) {
    for (const bool isolated : {false, true}) {
        SimulatedSite site(4, 3, isolated);
        site.hosts[2].pop_back();
        EXPECT_THAT(findings_at(site), ElementsAre("fewer_rails h2"));
    }
    SimulatedSite two(2, 3, true);
    two.hosts[1].pop_back();
    EXPECT_THAT(findings_at(two), ElementsAre("dead h0 n2?", "fewer_rails h1"));
}

Survey stored_of(survey::Observations seen) {
    for (survey::Host& host : seen.hosts)
        host.entry = write_surveyed_host({host.name, std::vector<SurveyedNic>(host.ports.size())});
    return survey::survey_to_store(seen, survey::judge(seen));
}

TEST(SurveyToStore, TellsWhetherTheOtherEndMayBeAtFault) {
    for (const std::size_t count : {2, 4}) {
        SimulatedSite site(count, 2, true);
        site.hosts[1][0].network.reset();
        const SurveyedNic dead = stored_of(site.observe()).hosts.at(1).nics.at(0);
        EXPECT_EQ(dead.reached, Reached::nobody);
        EXPECT_EQ(dead.is_either_end, count == 2);
    }
}

TEST(SurveyToStore, HoldsNothingAgainstAPortThatWasDownOrCouldNotBeOpened) {
    SimulatedSite site(2, 2, true);
    site.hosts[1][0].network.reset();
    survey::Observations seen = site.observe();
    seen.meetings[0].faults[1][0] = "it cannot be opened";
    EXPECT_THAT(findings_in(seen), ElementsAre("down h1 n0", "untested h0 n0"));
    EXPECT_EQ(stored_of(seen).hosts.at(1).nics.at(0).reached, Reached::not_tried);
}

TEST(SurveyToStore, PassesOverARailThatSpoiledDataOnlyOnce) {
    survey::Observations seen = SimulatedSite(4, 2, true).observe();
    seen.meetings[0].alone[1].readings[1] = {.failure = "it differs", .is_corrupt = true};
    EXPECT_EQ(stored_of(seen).hosts.at(0).nics.at(1).reached, Reached::nobody);
}

TEST(SurveyToStore, LeavesOutHostsThatFellBackToAnotherNetwork) {
    survey::Observations seen = SimulatedSite(8, 2, true).observe();
    for (const std::size_t host : {6, 7}) {
        seen.hosts[host].network = "ip";
        seen.hosts[host].provider = "tcp";
    }
    std::erase_if(seen.meetings, [](const survey::Meeting& meeting) {
        return meeting.hosts[0] < 6 && meeting.hosts[1] >= 6;
    });
    const Survey stored = stored_of(seen);
    EXPECT_EQ(stored.network, Network::infiniband);
    EXPECT_EQ(stored.hosts.size(), 6U);
}

TEST(SurveyCounterparts, OnAnotherModelOfHostAreNotTheStorageCardOfTheSameName) {
    const auto port = [](const char* name, const char* pci, bool is_rail) {
        return survey::Port{.name = name, .pci = pci, .is_rail = is_rail};
    };
    const survey::Host first{.ports = {port("mlx5_0", "a", true), port("mlx5_1", "b", false),
                                       port("mlx5_2", "c", true)}};
    const survey::Host second{.ports = {port("mlx5_0", "d", true), port("mlx5_1", "e", true)}};
    EXPECT_THAT(survey::counterparts_of(first, second)[0], ElementsAre(0U, std::nullopt, 1U));
}

TEST(SurveyCounterparts, FollowTheSlotWhenALostCardHasShiftedTheNames) {
    const survey::Host whole{.ports = {{"mlx5_0", 0, "a"}, {"mlx5_1", 1, "b"}, {"mlx5_2", 2, "c"}}};
    const survey::Host reduced{.ports = {{"mlx5_0", 0, "b"}, {"mlx5_1", 1, "c"}}};
    EXPECT_THAT(survey::counterparts_of(whole, reduced)[0], ElementsAre(std::nullopt, 0U, 1U));
}

}  // namespace
}  // namespace ft::test
