// `fabtopo survey` between two namespaces. All NICs report 10 Gb/s, whatever they are shaped to.
#include "test/stacks/survey/fixture.hpp"

namespace ft::test {
namespace {

using testing::Key;

class TwoHosts : public OnSite {};

/// A suite of its own, so that the others do not keep the processor from it.
class TwoHostsTimed : public OnSite {
protected:
    /// TCP's and Ethernet's headers take 4% of a shaped rate.
    void expect_rate(const std::string& pair, double mbps) const {
        EXPECT_NEAR(reach().at(pair).at("gbps").get<double>() * 1000, mbps, mbps / 10) << pair;
    }
};

constexpr const char* unequal_rails = R"(
    isolated_rails 3 50; shape a rail1 43; shape b rail2 10
    survey --json)";

SITE_TEST(TwoHostsTimed, ShapedRatesAreFoundInTheSlowerDirection, unequal_rails) {
    EXPECT_EQ(outcome.status, 1);
    expect_rate("rail0 rail0", 50);
    expect_rate("rail1 rail1", 43);
    expect_rate("rail2 rail2", 10);
    EXPECT_THAT(findings(), ElementsAre("slow a rail2?", "slow b rail2?"));
    EXPECT_NEAR(reach().at("rail0 rail0").at("together_gbps").get<double>(), 0.05, 0.01);
    EXPECT_THAT(outcome.err, HasSubstr("rail1 with rail1 (2 of 3): "));
}

SITE_TEST(TwoHostsTimed, TheNewestLibfabricFindsTheSame, std::string(R"(
    [[ -d $BUILD/conda/lib ]] || { echo "it needs ./dev conda" >&2; exit 77; }
    export LD_LIBRARY_PATH=$BUILD/conda/lib)") + unequal_rails) {
    expect_rate("rail0 rail0", 50);
    expect_rate("rail2 rail2", 10);
    EXPECT_THAT(findings(), ElementsAre("slow a rail2?", "slow b rail2?"));
}

/// Linux would let a connection between any two of these addresses through.
SITE_TEST(TwoHosts, IsolatedRailsMeetOnlyTheirLikesAndAShortfallOfAllOnlyWarns,
          "isolated_rails 3 50; survey --json") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(reach(), ElementsAre(Key("rail0 rail0"), Key("rail1 rail1"), Key("rail2 rail2")));
    EXPECT_EQ(document()["wiring"], "isolated");
    EXPECT_THAT(findings("warnings"), ElementsAre("under_calculated"));
}

SITE_TEST(TwoHosts, IsolatedRailsOverIpv6, R"(
    [[ -d /proc/sys/net/ipv6 ]] || { echo "the kernel has no IPv6" >&2; exit 77; }
    for r in 0 1; do plug a rail$r s$r 2001:db8:$r::1/64 50; plug b rail$r s$r 2001:db8:$r::2/64 50; done
    survey --json)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(reach(), ElementsAre(Key("rail0 rail0"), Key("rail1 rail1")));
    EXPECT_GT(reach().at("rail1 rail1").at("gbps"), 0);
}

SITE_TEST(TwoHosts, ARoutedNetworkJoinsAll, R"(
    n=0
    for h in a b; do for r in 0 1; do
        n=$((n + 1))
        plug $h rail$r s$n 198.18.$n.2/24 50; router s$n 198.18.$n.1/24
        route_by_source $h rail$r 198.18.$n.2 198.18.$n.0/24 198.18.$n.1
    done; done
    survey --json)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(reach().size(), 4U);
    EXPECT_EQ(reach().at("rail0 rail1").at("by_router"), true);
    EXPECT_EQ(document()["wiring"], "routed");
    EXPECT_GT(reach().at("rail1 rail1").at("gbps"), 0);
}

SITE_TEST(TwoHosts, ARailThatDropsEverythingIsPassedOverUntilItHasTrainedAgain, R"(
    isolated_rails 3 50; mute b rail1
    survey --json -o /run/found && exit 9
    on b fabtopo map --json --survey /run/found
    move b rail1 s1; ip link set b-rail1 down; ip link set b-rail1 up; await_links
    on b fabtopo map --json --survey /run/found)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(findings(), ElementsAre("dead a rail1?", "dead b rail1?"));
    EXPECT_THAT(reach(), ElementsAre(Key("rail0 rail0"), Key("rail2 rail2")));
    EXPECT_EQ(nic_in(1, "rail1")["role"], "rail");
    EXPECT_NE(nic_in(1, "rail1")["status"], "usable");
    EXPECT_THAT(nic_in(1, "rail1").dump(), HasSubstr("The cause may be on the other host"));
    EXPECT_EQ(nic_in(2, "rail1")["status"], "usable");
}

SITE_TEST(TwoHosts, ARailThatDropsLargePacketsIsDead, R"(
    isolated_rails 2 50; ip link set b-rail1 mtu 600
    survey --json)") {
    EXPECT_THAT(findings(), ElementsAre("dead a rail1?", "dead b rail1?"));
    EXPECT_THAT(outcome.out, HasSubstr("check that the MTU is the same"));
}

SITE_TEST(TwoHosts, ARailThatStallsOnceIsNotCalledDead, R"(
    isolated_rails 2 50; ip link set b-rail0 mtu 600
    mend() { while read -r line; do [[ $line != *'(1 of'* ]] || ip link set b-rail0 mtu 1500; done; }
    { survey --json 2>&1 >&3 | mend; } 3>&1)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(findings("warnings"), testing::Contains("unreliable a rail0"));
}

SITE_TEST(TwoHosts, OtherPartnersTellTheFaultyEnd, R"(
    joined_rails 4 60; mute b rail1; shape a rail3 15
    survey --json)") {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(findings(), ElementsAre("dead b rail1", "slow a rail3"));
    EXPECT_EQ(document()["wiring"], "subnets");
}

/// TCP works over both all the same, since Linux answers ARP for any of its addresses.
SITE_TEST(TwoHosts, TwoSwappedCablesAreNamed, R"(
    isolated_rails 3 50; move b rail0 s1; move b rail1 s0
    survey --json)") {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(reach(), ElementsAre(Key("rail0 rail1"), Key("rail1 rail0"), Key("rail2 rail2")));
    EXPECT_THAT(findings(), ElementsAre("miscabled a rail0?", "miscabled a rail1?",
                                        "miscabled b rail0?", "miscabled b rail1?"));
}

SITE_TEST(TwoHosts, AStorageNetworkOfTheRailsKindBecomesASideNetwork, R"(
    joined_rails 3 50; plug a store s9 198.18.9.1/24; plug b store s9 198.18.9.2/24
    survey --json -o /run/found
    on a fabtopo map --json
    on a fabtopo map --json --survey /run/found
    on a cat /sys/class/net/store/statistics/tx_bytes)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(findings("warnings"), testing::Contains("not_a_rail a store"));
    EXPECT_EQ(nic_in(1, "store")["role"], "rail");
    EXPECT_EQ(nic_in(2, "store")["role"], "side");
    EXPECT_EQ(nic_in(2, "store")["evidence"], "survey");
    EXPECT_LT(document(3).get<int>(), 100'000) << "the storage network must not be loaded";
}

SITE_TEST(TwoHosts, ThreeNicsInOneSubnetSendThroughOne, R"(
    for r in 0 1 2; do plug a rail$r s 198.18.0.1$r/24 50; plug b rail$r s 198.18.0.2$r/24 50; done
    for h in a b; do on $h sh -c 'echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore'; done
    survey --json)") {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(findings(), ElementsAre("detour a rail1", "detour a rail2", "detour b rail1",
                                        "detour b rail2"));
    EXPECT_THAT(outcome.out, HasSubstr("its bytes leave by rail0"));
    EXPECT_TRUE(reach().at("rail1 rail1").at("gbps").is_null());
}

/// Here the bytes that take the wrong NIC are dropped, which is no fault of a cable or of the MTU.
SITE_TEST(TwoHosts, NicsInOneSubnetUnderAStrictFilterAreNotCalledDead, R"(
    for r in 0 1; do plug a rail$r s 198.18.0.1$r/24 50; plug b rail$r s 198.18.0.2$r/24 50; done
    for h in a b; do on $h sh -c 'echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter'; done
    survey --json)") {
    EXPECT_THAT(findings(), ElementsAre("detour a rail1", "detour b rail1"));
}

SITE_TEST(TwoHosts, NicsOfOtherNamesAndInAnotherOrderAreNotMiscabled, R"(
    for r in 0 1; do plug a ens$r s$r 198.18.$r.1/24 50; plug b eth$((1 - r)) s$r 198.18.$r.2/24 50; done
    survey --json)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(reach(), ElementsAre(Key("ens0 eth1"), Key("ens1 eth0")));
}

SITE_TEST(TwoHosts, APortThatIsDownIsNamedAndItsCounterpartIsNot, R"(
    isolated_rails 2 50; await_links; ip link set b-rail1 down
    until [[ $(on b cat /sys/class/net/rail1/operstate) != up ]]; do sleep 0.05; done
    on a fabtopo survey -- on b fabtopo survey --peer)") {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, testing::StartsWith("Faults\n  - rail1 of b: its port is down\n\n"));
    EXPECT_THAT(outcome.out, HasSubstr("rail1 of a: it could not be tested"));
    EXPECT_THAT(outcome.out, testing::ContainsRegex("rail0  x\\.  rail  [0-9.]+ Mb/s"));
}

/// The peer's lines pass a filter that holds the survey still while the third host knocks.
SITE_TEST(TwoHosts, OnlyThePeerGetsAConnectionAndOnlyWhileItRuns, R"(
    isolated_rails 1 50 a b c; await_links; mkfifo /run/paused /run/go
    cat >/run/gate <<'END'
        count=0
        while read -r line; do
            if ((++count == 4)); then echo >/run/paused; read -r _ </run/go; fi
            printf '%s\n' "$line"
        done
END
    on a fabtopo survey --json -- sh -c 'bash /run/gate | on b fabtopo survey --peer' >/run/out &
    read -r _ </run/paused
    port=$(on b ss -Hltn | awk '{ sub(/.*:/, "", $4); print $4 }')
    knock() { on $1 timeout 1 bash -c ": >/dev/tcp/198.18.0.2/$port" && echo true || echo false; }
    knock c; knock a
    echo >/run/go; wait $!
    on b ss -Hltun | wc -l)") {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "false\ntrue\n0\n");
}

constexpr const char* await_first_rail = R"(
    isolated_rails 4 50; await_links; mkfifo /run/progress; echo earlier >/run/found
    set -m
    on a fabtopo survey --json --timeout $limit -o /run/found -- \
        on b sh -c 'echo $$ >/run/peer; exec fabtopo survey --peer' 2>/run/progress &
    leader=$!
    exec 3</run/progress
    until read -r line <&3 && [[ $line == *'(1 of 4)'* ]]; do echo "$line" >&2; [[ $line ]]; done
)";
constexpr const char* await_end = R"(
    cat <&3 >&2; status=0; wait $leader || status=$?
    echo $status; echo "\"$(cat /run/found)\""; ip netns pids a | wc -l)";

SITE_TEST(TwoHostsTimed, AHungPeerEndsItWithWhatWasFound,
          std::string("limit=8") + await_first_rail + "kill -STOP $(</run/peer)" + await_end) {
    EXPECT_GT(reach().at("rail0 rail0").at("gbps"), 0);
    EXPECT_THAT(findings("unfinished"), ElementsAre("unfinished b"));
    EXPECT_THAT(findings(), IsEmpty());
    EXPECT_EQ(document(1), 2);
    EXPECT_EQ(document(2), "earlier");
    EXPECT_EQ(document(3), 0);
}

SITE_TEST(TwoHosts, CtrlCEndsItWithWhatWasFound,
          std::string("limit=60") + await_first_rail + "kill -INT -- -$leader" + await_end) {
    EXPECT_GT(reach().at("rail0 rail0").at("gbps"), 0);
    EXPECT_TRUE(reach().at("rail3 rail3").at("gbps").is_null());
    EXPECT_THAT(findings("unfinished"), ElementsAre("unfinished"));
    EXPECT_THAT(findings(), IsEmpty());
    EXPECT_EQ(document(1), 2);
    EXPECT_EQ(document(3), 0);
}

}  // namespace
}  // namespace ft::test
