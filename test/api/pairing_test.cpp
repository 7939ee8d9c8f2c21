#include <unistd.h>

#include <array>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <fabtopo/fabtopo.hpp>

#include "test/support/allocations.hpp"
#include "test/support/scratch.hpp"

namespace ft::test {
namespace {

using fabtopo_cxx::Location;
using fabtopo_cxx::RailSet;
using fabtopo_cxx::Topology;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

/// Two NUMA nodes with two switches each. Each switch has a GPU and a NIC of 400 Gb/s, but the
/// last NIC has 200 Gb/s.
class Striping : public testing::Test {
protected:
    Striping() {
        std::string xml = "<system>";
        for (int at = 0; at < 4; ++at) {
            if (at % 2 == 0) xml += fmt::format(R"(<cpu numaid="{}">)", at / 2);
            xml += fmt::format(
                R"(<pci busid="0:{0}1:0.0" class="0x060400">)"
                R"(<pci busid="0:{0}2:0.0" class="0x030200"/>)"
                R"(<pci busid="0:{0}3:0.0" class="0x020700" vendor="0x15b3" device="0x1021">)"
                R"(<nic><net name="mlx5_{0}" port="1" speed="{1}"/></nic></pci></pci>)",
                at, at == 3 ? 200'000 : 400'000);
            if (at % 2 == 1) xml += "</cpu>";
        }
        path = scratch.write("machine.xml", xml + "</system>");
        options.input = path.c_str();
    }

    static std::vector<std::size_t> ids_in(const fabtopo_cxx::Rails& rails) {
        std::vector<std::size_t> list;
        for (const fabtopo_nic& nic : rails) list.push_back(nic.id);
        return list;
    }

    /// "0-1 50%, ...".
    static std::string text_of(const std::vector<fabtopo_pair>& pairs) {
        std::string text;
        for (const auto& [local, remote, weight] : pairs)
            text += fmt::format("{}{}-{} {:.0f}%", text.empty() ? "" : ", ", local, remote,
                                100 * weight);
        return text;
    }

    Scratch scratch;
    std::string path;
    fabtopo_cxx::Options options;
};

TEST_F(Striping, ACallersSetIsWeighedInItsOwnOrder) {
    const Topology topology(options);
    const auto nics = topology.nics();
    RailSet set{&nics[3], &nics[0]};
    for (const Location location :
         {Location::host(), Location::host(1), Location(topology.accelerators()[2])}) {
        EXPECT_THAT(weights(topology, location, set),
                    ElementsAre(DoubleNear(1.0 / 3, 1e-9), DoubleNear(2.0 / 3, 1e-9)));
    }
    EXPECT_EQ(topology.host_rate(0, set), 600'000'000'000U);
    EXPECT_THAT(weights(topology, Location::host(), set.remove(nics[0])), ElementsAre(1));
    EXPECT_THAT(weights(topology, Location::host(), set.remove(nics[3])), ElementsAre());
}

TEST_F(Striping, BackupsGoFromNearToFarAndFromFastToSlow) {
    const Topology topology(options);
    const auto gpus = topology.accelerators();
    std::vector<std::size_t> from_thread;
    std::thread other([&] { from_thread = ids_in(backups(topology, gpus[1])); });
    EXPECT_THAT(ids_in(backups(topology, gpus[1])), ElementsAre(0, 2, 3));
    other.join();
    EXPECT_THAT(from_thread, ElementsAre(0, 2, 3));
    EXPECT_THAT(ids_in(backups(topology, gpus[2])), ElementsAre(3, 0, 1));
    EXPECT_THAT(ids_in(backups(topology, Location::host(0))), ElementsAre(2, 3));
    EXPECT_THAT(ids_in(backups(topology, Location::host())), ElementsAre());
}

TEST_F(Striping, WeightsAndBackupsAllocateNothingFromTheFirstCall) {
    const Topology topology(options);
    const auto& gpu = topology.accelerators()[0];
    const RailSet set{&topology.nics()[2], &topology.nics()[1]};
    std::array<double, 3> parts{};
    const std::size_t before = allocations();
    weights(topology, gpu, topology.rails(gpu), parts.data());
    weights(topology, gpu, set, parts.data());
    weights(topology, Location::host(1), backups(topology, Location::host(0)), parts.data());
    weights(topology, gpu, backups(topology, gpu), parts.data());
    EXPECT_EQ(allocations(), before);
    EXPECT_DOUBLE_EQ(parts[2], 0.2);
}

TEST_F(Striping, BothEndsGetTheSamePairsFromTheirOffers) {
    const Topology topology(options);
    const auto nics = topology.nics();
    const std::string ours = offer(topology, Location::host(0), topology.host_rails(0));
    const std::string theirs = offer(topology, Location::host(1), RailSet{&nics[3], &nics[2]});
    EXPECT_EQ(theirs, offer(topology, Location::host(1), topology.host_rails(1)));
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(ours, theirs)), "0-2 67%, 1-3 33%");
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(theirs, ours)), "2-0 67%, 3-1 33%");
}

TEST_F(Striping, GpusOnIsolatedRailsMeetOnOneButNeverOnARailThatWasLeftOut) {
    const Topology topology(options);
    const auto gpus = topology.accelerators();
    const std::string first = offer(topology, gpus[0], topology.rails(gpus[0]));
    const std::string second = offer(topology, gpus[1], topology.rails(gpus[1]));
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(first, second)), "0-1 100%");
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(first, second, FABTOPO_PAIR_ISOLATED)), "0-0 100%");
    const std::string without_own = offer(topology, gpus[0], RailSet());
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(without_own, second, FABTOPO_PAIR_ISOLATED)),
              "1-1 100%");
}

TEST_F(Striping, TheWiringOfOneEndReachesTheOtherInItsOffer) {
    const Topology unaware(options);
    options.wiring = "isolated";
    const Topology aware(options);
    const auto offer_of = [](const Topology& topology, std::size_t gpu) {
        const auto& accelerator = topology.accelerators()[gpu];
        return offer(topology, accelerator, topology.rails(accelerator));
    };
    const std::string first = offer_of(aware, 0);
    const std::string second = offer_of(unaware, 1);
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(first, second)), "0-0 100%");
    EXPECT_EQ(text_of(fabtopo_cxx::pair_offers(second, first, FABTOPO_PAIR_ROUTED)), "0-0 100%");
    EXPECT_EQ(fabtopo_cxx::why_no_pairs(first, second), "");
    EXPECT_EQ(fabtopo_cxx::why_no_pairs(first, offer(aware, Location::host(), RailSet())),
              "no NICs meet: the peer has no NIC to offer");
}

/// The warning comes once in a process, so it needs a new one.
TEST(PairingDeathTest, AFlagThatThePeerMayLackIsWarnedOf) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto pair_with_a_flag = [] {
        const std::string start = R"({"format":1,"kind":"offer","wiring":"unknown",)";
        fabtopo_cxx::pair_offers(start + R"("rails":[0],"backups":[1]})",
                                 start + R"("rails":[1],"backups":[0]})", FABTOPO_PAIR_ISOLATED);
        _exit(0);
    };
    EXPECT_EXIT(pair_with_a_flag(), testing::ExitedWithCode(0), "Set FABTOPO_WIRING=isolated");
}

TEST_F(Striping, RanksPairAsOffersDoAndTheCallWithIndicesNamesNoBackup) {
    const Topology topology(options);
    std::string records;
    for (const int rank : {0, 1}) {
        fabtopo_cxx::RecordOptions own;
        own.accelerator = &topology.accelerators()[rank == 0 ? 0 : 1];
        own.host_id = rank == 0 ? "a" : "b";
        records += fabtopo_cxx::record(topology, rank, 2, own) + "\n";
    }
    const auto cluster = fabtopo_cxx::Cluster::parse(records);
    EXPECT_EQ(text_of(cluster.pairs(1, 0)), "1-0 100%");
    EXPECT_EQ(text_of(cluster.pairs(1, 0, FABTOPO_PAIR_ISOLATED)), "0-0 100%");
    EXPECT_TRUE(cluster.pair_rails(1, 0, FABTOPO_PAIR_ISOLATED).empty());
    EXPECT_THAT(fabtopo_last_error(), HasSubstr("meet only through backups"));
    EXPECT_EQ(cluster.why_no_pairs(1, 0), "");
    EXPECT_THAT(
        fabtopo_cxx::Cluster::parse(R"({"rank":0,"host":"a","pci":null})").why_no_pairs(0, 0),
        HasSubstr("has no NIC"));
    const auto unnumbered =
        fabtopo_cxx::Cluster::parse(R"({"rank":0,"host":"a","pci":null,"rails":["eth0"]})");
    EXPECT_THAT(error_of([&] { (void)unnumbered.pairs(0, 0); }), HasSubstr("without an id"));
}

TEST(RankPairs, BothCallsPairTheFastNicsWithEachOther) {
    std::string records;
    for (const int rank : {0, 1}) {
        records += fmt::format(R"({{"rank":{0},"host":"h{0}","pci":null,"rails":[)"
                               R"({{"id":0,"network":"efa","gbps":{1}}},)"
                               R"({{"id":1,"network":"efa","gbps":{2}}}]}})"
                               "\n",
                               rank, rank == 0 ? 400 : 100, rank == 0 ? 100 : 400);
    }
    const auto cluster = fabtopo_cxx::Cluster::parse(records);
    EXPECT_EQ(cluster.pairs(0, 1).at(0).remote, 1U);
    std::array<std::size_t, 2> local{};
    std::array<std::size_t, 2> remote{};
    std::size_t count = local.size();
    EXPECT_EQ(
        fabtopo_cluster_pair_rails(cluster.get(), 0, 1, 0, local.data(), remote.data(), &count), 0);
    EXPECT_THAT(local, ElementsAre(0, 1));
    EXPECT_THAT(remote, ElementsAre(1, 0));
}

TEST_F(Striping, BadSetsAndShortRoomAreRefused) {
    const Topology topology(options);
    const Topology other(options);
    std::array<double, 2> parts{};
    const auto weigh = [&](int numa, std::array<const fabtopo_nic*, 2> nics) {
        const fabtopo_rails set{nics.size(), nics.data()};
        return fabtopo_weights(topology.get(), nullptr, numa, &set, parts.data());
    };
    const fabtopo_nic* const nic = &topology.nics()[1];
    EXPECT_EQ(weigh(0, {nic, &topology.nics()[0]}), 0);
    EXPECT_EQ(weigh(7, {nic, &topology.nics()[0]}), -FI_ENODEV);
    EXPECT_EQ(weigh(0, {nic, nullptr}), -FI_EINVAL);
    EXPECT_EQ(weigh(0, {nic, &other.nics()[0]}), -FI_EINVAL);
    EXPECT_EQ(weigh(0, {nic, nic}), -FI_EINVAL);
    EXPECT_STREQ(fabtopo_last_error(), "the set has NIC 1 twice");
    EXPECT_THROW(backups(topology, other.accelerators()[0]), fabtopo_cxx::Error);

    const fabtopo_rails* const rails = topology.host_rails(0).get();
    const std::string text = offer(topology, Location::host(0), topology.host_rails(0));
    std::size_t room = 0;
    EXPECT_EQ(fabtopo_offer(topology.get(), nullptr, 0, rails, nullptr, &room), -FI_ETOOSMALL);
    EXPECT_EQ(room, text.size() + 1);
    EXPECT_EQ(fabtopo_pair_offers(text.c_str(), text.c_str(), 0, nullptr, &room), -FI_ETOOSMALL);
    EXPECT_EQ(room, 2U);
    EXPECT_EQ(fabtopo_pair_offers(text.c_str(), text.c_str(), 4, nullptr, &room), -FI_EBADFLAGS);
    EXPECT_EQ(fabtopo_pair_offers(text.c_str(), text.substr(0, 60).c_str(), 0, nullptr, &room),
              -FI_EINVAL);
    EXPECT_THAT(fabtopo_last_error(), HasSubstr("the remote offer: the offer is cut short"));
}

}  // namespace
}  // namespace ft::test
