// The stripe in seeded simulations. test/prov/stripe_test.cpp has it on real rails.
#include <random>

#include <gmock/gmock.h>

#include "test/api/simulated_network.hpp"
#include "test/support/allocations.hpp"
#include "test/support/property.hpp"
#include "test/support/scratch.hpp"

namespace ft::test {
namespace {

using Wire = SimulatedNetwork::Wire;
using NicPair = std::pair<std::size_t, std::size_t>;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

constexpr std::size_t mebibyte = 1 << 20;

double mbps_of(std::size_t bytes, double seconds) {
    return 8e-6 * static_cast<double>(bytes) / seconds;
}

std::size_t all_landed(const SimulatedNetwork& network) {
    std::size_t sum = 0;
    for (const auto& [pair, bytes] : network.landed_bytes) sum += bytes;
    return sum;
}

/// Three rails that report one speed, on which only equal ids meet.
class ThreeRails : public testing::Test {
protected:
    ThreeRails() {
        network.wire = [this](std::size_t local, std::size_t remote) {
            return local == remote ? wires.at(local) : Wire{0};
        };
    }
    ~ThreeRails() override {
        network.drain();
        EXPECT_THAT(network.breaches, IsEmpty());
    }

    /// What lands in that time.
    double mbps_during(double seconds) {
        const std::size_t before = all_landed(network);
        network.run(network.now + seconds);
        return mbps_of(all_landed(network) - before, seconds);
    }

    std::array<Wire, 3> wires;
    SimulatedNetwork network{offer_of({0, 1, 2}), offer_of({0, 1, 2})};
};

TEST_F(ThreeRails, ASlowRailDoesNotSetThePaceAndNothingIsSentTwice) {
    wires[2].mbps = 40;
    EXPECT_GT(mbps_of(32 * mebibyte, network.transfer(32 * mebibyte)), 0.97 * 840);
    EXPECT_EQ(network.written_bytes, 32 * mebibyte);
    EXPECT_NEAR(network.stripe.pairs().at(2).weight, 40.0 / 840, 0.005);
}

TEST_F(ThreeRails, FastOrDistantRailsAreKeptBusy) {
    for (const auto& [mbps, latency] : {std::pair(400e3, 10e-6), {1e3, 40e-3}}) {
        wires.fill({mbps});
        SimulatedNetwork fresh(offer_of({0, 1, 2}), offer_of({0, 1, 2}));
        fresh.wire = network.wire;
        fresh.latency = latency;
        fresh.transfer(256 * mebibyte);
        EXPECT_GT(mbps_of(1024 * mebibyte, fresh.transfer(1024 * mebibyte)), 0.95 * 3 * mbps);
        EXPECT_EQ(fresh.fences, 0U);
    }
}

TEST_F(ThreeRails, ItFollowsARailThatFallsAndRecovers) {
    network.add(512 * mebibyte);
    network.run(network.now + 0.5);
    wires[1].mbps = 40;
    EXPECT_GT(mbps_during(1), 0.97 * 840);
    wires[1].mbps = 400;
    EXPECT_GT(mbps_during(1), 0.97 * 1200);
    EXPECT_EQ(network.fences, 0U);
}

TEST_F(ThreeRails, SmallTransfersAvoidASlowRailAndFindItWhenItHasRecovered) {
    wires[2].mbps = 2;
    const auto mean_mbps = [&](int count) {
        double seconds = 0;
        for (int left = count; left > 0; --left) seconds += network.transfer(mebibyte);
        return mbps_of(mebibyte, seconds / count);
    };
    mean_mbps(2);
    EXPECT_GT(mean_mbps(200), 800 / 1.1);
    wires[2].mbps = 400;
    mean_mbps(200);
    EXPECT_GT(mean_mbps(20), 0.9 * 1200);
}

TEST_F(ThreeRails, TransfersOfOnePieceAvoidASlowRailToo) {
    for (const auto& [length, at_once] : {std::pair(4096U, 1U), {4096, 16}, {16384, 1}}) {
        SimulatedNetwork fresh(offer_of({0, 1, 2}), offer_of({0, 1, 2}));
        fresh.wire = network.wire;
        const auto seconds_with_slow = [&](std::size_t slow) {
            wires.fill({});
            if (slow < wires.size()) wires[slow].mbps = 40;
            const double start = fresh.now;
            for (unsigned added = 1; added <= 2048; ++added) {
                fresh.add(length);
                if (added % at_once == 0) fresh.run();
            }
            return fresh.now - start;
        };
        const double first_is_slow = seconds_with_slow(0);
        const double second_is_slow = seconds_with_slow(1);
        EXPECT_LT(std::max(first_is_slow, second_is_slow), 2 * seconds_with_slow(3))
            << at_once << " of " << length;
    }
}

TEST_F(ThreeRails, ASilentRailCostsUnderASecondOnceAndIsTakenBackLater) {
    network.transfer(8 * mebibyte);
    wires[0].mbps = 0;
    EXPECT_LT(network.transfer(4 * mebibyte), 0.6);
    EXPECT_EQ(network.fences, 1U);
    EXPECT_EQ(network.stripe.pairs().size(), 2U);
    for (int left = 30; left > 0; --left) EXPECT_LT(network.transfer(8 * mebibyte), 0.09);
    wires[0].mbps = 400;
    network.add(512 * mebibyte);
    network.run(network.now + 1.5);
    EXPECT_GT(mbps_during(0.5), 0.97 * 1200);
}

/// As under verbs, where a queue pair stays in its error state, and rxm may never finish
/// connecting.
TEST_F(ThreeRails, AConnectionThatBrokeWithNothingAtStakeIsMadeAgain) {
    network.fence_fails = [&] {
        wires[1] = {};
        return false;
    };
    for (const auto& [broken, seconds] :
         {std::pair(Wire{.fails = true}, 1.0), {Wire{.refuses = true}, 11}}) {
        network.transfer(mebibyte);
        network.stripe.set_links({1, 0, 1});
        network.stripe.set_links({1, 1, 1});
        wires[1] = broken;
        network.add(2048 * mebibyte);
        network.run(network.now + seconds);
        EXPECT_GT(mbps_during(0.5), 0.97 * 1200);
    }
}

TEST_F(ThreeRails, ARailThatRefusesThroughManyShortTransfersIsRested) {
    network.transfer(mebibyte);
    wires[1].refuses = true;
    while (network.now < 1001) network.transfer(mebibyte);
    EXPECT_EQ(network.stripe.pairs().size(), 2U);
}

TEST_F(ThreeRails, ARailWhoseProbesAlwaysFailIsFencedEverMoreRarely) {
    wires = {Wire{40}, {40}, {.fails = true}};
    while (network.now < 1060) network.transfer(4 * mebibyte);
    EXPECT_LE(network.fences, 7U);
}

TEST_F(ThreeRails, ARailThatPassesOnlyProbesIsTriedEverMoreRarely) {
    wires = {Wire{40}, {40}, {.mbps = 0, .passes_probes = true}};
    while (network.now < 1060) network.transfer(4 * mebibyte);
    EXPECT_LE(network.fences, 9U);
}

TEST_F(ThreeRails, ALongRestEndsWhenNoOtherRailIsLeft) {
    wires = {Wire{40}, {40}, {.mbps = 0, .passes_probes = true}};
    while (network.fences < 9) network.transfer(4 * mebibyte);
    wires = {Wire{0}, {0}, {40}};
    EXPECT_LT(network.transfer(mebibyte), 3);
}

TEST_F(ThreeRails, ARefusalIsNotHeldAgainstARailThatHadNoSecondTry) {
    wires[2].mbps = 380;
    network.transfer(8 * mebibyte);
    wires[2].refuses = true;
    for (int left = 3; left > 0; --left) network.add(4096);
    network.run();
    wires[2].refuses = false;
    network.now += 1;
    EXPECT_GT(mbps_of(4 * mebibyte, network.transfer(4 * mebibyte)), 0.9 * 1200);
}

TEST_F(ThreeRails, AnOnlyRailThatIsSlowerThanItsPatienceGetsThrough) {
    wires = {Wire{0}, {0}, {0.1}};
    network.transfer(256 << 10);
    EXPECT_EQ(network.done, 1U);
}

TEST_F(ThreeRails, NewsOfALinkTakesEffectAtOnce) {
    for (const bool is_local : {true, false}) {
        network.add(4 * mebibyte);
        network.run(network.now + 0.01);
        wires[1].mbps = 0;
        is_local ? network.stripe.set_links({1, 0, 1})
                 : network.stripe.set_remote_offer(offer_of({0, 2}));
        EXPECT_LT(network.run(), 0.05);
        wires[1].mbps = 400;
        is_local ? network.stripe.set_links({1, 1, 1})
                 : network.stripe.set_remote_offer(offer_of({0, 1, 2}));
        EXPECT_GT(mbps_of(16 * mebibyte, network.transfer(16 * mebibyte)), 0.9 * 1200);
    }
}

TEST_F(ThreeRails, ItSaysWhenNothingLandsAndGoesOn) {
    wires.fill({0});
    network.add(mebibyte);
    network.run(network.now + 45);
    EXPECT_EQ(network.timeouts, 1U);
    EXPECT_THAT(fabtopo_last_error(), testing::HasSubstr("fabtopo survey"));
    wires[1].mbps = 400;
    EXPECT_LT(network.run(), 2);
}

/// The pairs that carried a transfer, which must be done within a second.
std::map<NicPair, std::size_t> pairs_used(
    const std::string& local, const std::string& remote,
    const std::function<bool(std::size_t, std::size_t)>& meet) {
    SimulatedNetwork network(local, remote);
    network.wire = [&](std::size_t from, std::size_t to) {
        return Wire{meet(from, to) ? 4000.0 : 0};
    };
    EXPECT_LT(network.transfer(16 * mebibyte), 1);
    EXPECT_EQ(network.fences, 0U);
    return network.landed_bytes;
}

TEST(StripeCandidates, GpusOnIsolatedRailsMeetThroughABackupWithoutBeingTold) {
    EXPECT_THAT(pairs_used(offer_of({0}, 8), offer_of({3}, 8), std::equal_to()),
                ElementsAre(Key(NicPair(0, 0))));
    EXPECT_EQ(pairs_used(offer_of({0, 1, 2, 3}, 32), offer_of({8, 9, 10, 11}, 32), std::equal_to())
                  .size(),
              4U);
}

TEST(StripeCandidates, RoutedOrSwappedRailsMeetWithoutBeingTold) {
    const std::string local = offer_of({0, 1}, 4, "unknown", 1);
    const std::string remote = offer_of({0, 1}, 4, "unknown", 2);
    EXPECT_THAT(pairs_used(local, remote, [](auto, auto) { return true; }),
                ElementsAre(Key(NicPair(0, 0)), Key(NicPair(1, 1))));
    EXPECT_THAT(pairs_used(local, remote, [](auto from, auto to) { return from + to == 1; }),
                ElementsAre(Key(NicPair(0, 1)), Key(NicPair(1, 0))));
}

TEST(StripeCandidates, ABackupStandsInOnlyWhereNoRailWorks) {
    const std::string one = offer_of({0}, 8);
    EXPECT_THAT(pairs_used(one, one, [](auto from, auto) { return from != 0; }),
                ElementsAre(Key(NicPair(1, 0))));
    EXPECT_THAT(pairs_used(one, one, [](auto from, auto to) { return from != 0 && from == to; }),
                ElementsAre(Key(NicPair(1, 1))));
    const std::string two = offer_of({0, 1}, 8);
    EXPECT_THAT(pairs_used(two, two, [](auto from, auto) { return from != 0; }),
                ElementsAre(Key(NicPair(1, 1))));
}

TEST(StripeCandidates, TheLastCandidateGetsItsTurnAfterAnOutage) {
    SimulatedNetwork network(offer_of({0}, 8), offer_of({0}, 8));
    network.wire = [&](std::size_t from, std::size_t to) {
        return Wire{.refuses = network.now < 1010 || from != 7 || to != 7};
    };
    EXPECT_LT(network.transfer(mebibyte), 15);
}

TEST(StripeCandidates, ProbesOfASilentPairDoNotInterruptItsReplacement) {
    SimulatedNetwork network(offer_of({0}, 2), offer_of({0}, 2));
    network.wire = [](std::size_t from, std::size_t) { return Wire{from == 0 ? 0.0 : 40}; };
    EXPECT_GT(network.transfer(128 * mebibyte), 25);
    EXPECT_EQ(network.done, 1U);
    EXPECT_EQ(network.fences, 0U);
}

TEST(StripeCandidates, AKnownWiringIsNotTriedAgainst) {
    EXPECT_THAT(error_of([] {
                    fabtopo_cxx::Stripe(offer_of({0}, 0, "subnets", 1),
                                        offer_of({0}, 0, "subnets", 2));
                }),
                testing::HasSubstr("they share no subnet"));
}

TEST(StripeSimulation, NoPieceIsLostOrLandsLateWhateverFailsWhen) {
    for_all(
        [] {
            std::minstd_rand random(pick(1, 1'000'000));
            const std::size_t nics = pick(1, 5);
            const auto some_offer = [&] {
                std::vector<std::size_t> rails;
                for (std::size_t id = 0; id < nics; ++id) {
                    if (random() % 2 == 0) rails.push_back(id);
                }
                return offer_of(rails, nics);
            };
            SimulatedNetwork network(offer_of({0}, nics), some_offer());
            std::map<NicPair, Wire> wires;
            network.wire = [&](std::size_t from, std::size_t to) { return wires[{from, to}]; };
            network.fence_fails = [&] { return random() % 4 == 0; };
            network.fence_time = pick(0, 1) == 0 ? 1e-4 : 0.4;
            std::size_t added = 0;
            for (unsigned events = pick(1, 40); events > 0; --events) {
                std::vector<unsigned char> up(nics);
                std::ranges::generate(up, [&] { return random() % 4 != 0; });
                const Wire wire{std::array{0.0, 0.0, 1.0, 40.0, 400.0}[random() % 5],
                                random() % 5 == 0, random() % 7 == 0, random() % 5 == 0};
                const std::size_t nic = random() % nics;
                switch (random() % 8) {
                    case 0:
                        network.stripe.set_links(up);
                        break;
                    case 1:
                        network.stripe.set_remote_offer(some_offer());
                        break;
                    case 2:
                        network.stripe.set_local_offer(some_offer());
                        break;
                    case 3:
                    case 4:
                        for (std::size_t other = 0; other < nics; ++other)
                            wires[{nic, other}] = wire;
                        break;
                    default:
                        wires[{random() % nics, nic}] = wire;
                }
                for (; random() % 2 == 0; ++added)
                    network.add(random() % (std::size_t{1} << random() % 23));
                network.run(network.now + std::array{1e-4, 0.01, 0.4, 1.5}[random() % 4]);
            }
            wires.clear();
            network.stripe.set_links(std::vector<unsigned char>(nics, 1));
            network.run(network.now + 100);
            RC_ASSERT(network.done == added);
            network.drain();
            RC_ASSERT(network.breaches == std::vector<std::string>());
        },
        200);
}

TEST(StripeCalls, AReportCountsOnceAndNeitherCallAllocates) {
    fabtopo_cxx::Stripe stripe(offer_of({0, 1}, 4), offer_of({0, 1}, 4));
    stripe.add(nullptr, 0, 64 * mebibyte);
    auto now = fabtopo_cxx::Stripe::Clock::time_point();
    std::size_t confirmed = 0;
    std::size_t writes = 0;
    const std::size_t before = allocations();
    for (fabtopo_step step{}; (step = stripe.next(now)).action != FABTOPO_DONE;) {
        now += std::chrono::milliseconds(step.action == FABTOPO_WAIT ? 100 : 1);
        if (step.action == FABTOPO_WAIT) continue;
        const bool fails = step.action == FABTOPO_WRITE && ++writes % 20 == 0;
        stripe.report(step.id, fails ? -FI_EIO : 0, now);
        stripe.report(step.id, 0, now);
        confirmed += fails ? 0 : step.length;
    }
    EXPECT_EQ(allocations(), before);
    EXPECT_EQ(confirmed, 64 * mebibyte);
}

/// The steps until it says to wait.
std::vector<fabtopo_step> steps_at(fabtopo_cxx::Stripe& stripe, std::chrono::nanoseconds time) {
    std::vector<fabtopo_step> steps;
    const fabtopo_cxx::Stripe::Clock::time_point now(time);
    for (fabtopo_step step{}; (step = stripe.next(now)).action != FABTOPO_WAIT;)
        steps.push_back(step);
    return steps;
}

TEST(StripeCalls, LostProbesCostAnIdleStripeNoFenceAndTheirPairNoRoom) {
    using std::chrono::seconds;
    fabtopo_cxx::Stripe stripe(offer_of({0}), offer_of({0}));
    std::uint64_t last_probe = 0;
    for (seconds time(0); time < seconds(60); ++time) {
        for (const fabtopo_step& step : steps_at(stripe, time)) {
            ASSERT_EQ(step.action, FABTOPO_WRITE);
            last_probe = step.id;
        }
    }
    stripe.report(last_probe, 0, fabtopo_cxx::Stripe::Clock::time_point(seconds(60)));
    stripe.add(nullptr, 0, mebibyte);
    EXPECT_EQ(steps_at(stripe, seconds(60)).size(), 8U);
}

TEST(StripeCalls, BadArgumentsChangeNothing) {
    fabtopo_cxx::Stripe stripe(offer_of({0, 1}), offer_of({0, 1}));
    EXPECT_EQ(fabtopo_stripe_update(stripe.get(), offer_of({0}).c_str(), "{", nullptr, 0),
              -FI_EINVAL);
    EXPECT_THAT(fabtopo_last_error(), testing::StartsWith("the remote offer"));
    EXPECT_EQ(fabtopo_stripe_add(stripe.get(), nullptr, SIZE_MAX, 2), -FI_EINVAL);
    EXPECT_EQ(fabtopo_stripe_report(stripe.get(), 0, 0, 0), -FI_EINVAL);
    EXPECT_EQ(fabtopo_stripe_report(stripe.get(), UINT64_MAX, 0, 0), 0);
    EXPECT_EQ(fabtopo_stripe_next(stripe.get(), 0, nullptr), -FI_EINVAL);
    std::size_t count = 0;
    EXPECT_EQ(fabtopo_stripe_pairs(stripe.get(), nullptr, &count), -FI_ETOOSMALL);
    EXPECT_EQ(count, 2U);
}

}  // namespace
}  // namespace ft::test
