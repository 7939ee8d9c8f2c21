// The example engine on tcp, over loopback and veth pairs. The guest runs it on verbs.
#include <gmock/gmock.h>

#include "test/support/process.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/scratch.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/model/builder.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;

class Stripe : public testing::Test {
protected:
    void add_gpus() {
        env.set("FABTOPO_INPUT", scratch.write("machine.xml", R"(<system><cpu numaid="0">
            <pci busid="11:00.0" class="0x030200"/><pci busid="12:00.0" class="0x030200"/>
            <nic><net name="lo" port="0"/></nic></cpu></system>)"));
        env.set("FABTOPO_ACCELERATOR", "0000:12:00.0");
        use_fakes(env, "cuda pci=0000:11:00.0;cuda pci=0000:12:00.0;");
    }

    static Outcome run(const std::string& program, const std::string& mib) {
        return run_program({"timeout", "-s", "KILL", "150", BUILD_DIR "/" + program, mib});
    }

    Scratch scratch;
    ScopedEnv env{"FABTOPO_INCLUDE", "lo"};
};

TEST_F(Stripe, MovesHostMemory) {
    const Outcome outcome = run("examples/stripe", "3");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("writer: host memory, tcp rails lo (100%)\n"));
    EXPECT_THAT(outcome.out, HasSubstr("writer: all 3145728 bytes of "));
}

/// Runs cut_rail.sh for rail0 of three.
Outcome cut_first_rail(const std::string& rates, const std::string& cut,
                       const std::string& restore) {
    const ScopedEnv env("FABTOPO_INCLUDE", "rail*");
    return run_program({"timeout", "-s", "KILL", "150", SOURCE_DIR "/test/prov/veth_rails.sh",
                        rates, "sh", "-c", R"("$0" rail0 "$2" "$3" "$1" 2 $PEER "$1" -t)",
                        SOURCE_DIR "/test/prov/cut_rail.sh", BUILD_DIR "/examples/stripe", cut,
                        restore});
}

TEST_F(Stripe, StartsFromThePlansWeightsAndSurvivesARailThatGoesDownAndReturns) {
    const Outcome outcome =
        cut_first_rail("40,60,100", "$PEER ip link set rail0 down", "$PEER ip link set rail0 up");
    if (outcome.status == 77) GTEST_SKIP() << "it needs network namespaces: " << outcome.err;
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, testing::StartsWith("writer: host memory, tcp rails rail0 (20%) rail1 "
                                                 "(30%) rail2 (50%)\n"));
}

TEST_F(Stripe, SurvivesARailThatDropsEverythingWithItsLinkUp) {
    const Outcome outcome = cut_first_rail(
        "100,100,100", "tc qdisc change dev rail0 root tbf rate 8bit burst 10 limit 1",
        "tc qdisc del dev rail0 root");
    if (outcome.status == 77) GTEST_SKIP() << "it needs network namespaces: " << outcome.err;
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("the target has fenced"));
}

/// The rail passes the probe and holds the first pieces back. They arrive in the middle of the
/// second transfer, which has other bytes and has already passed their place.
TEST_F(Stripe, APieceThatIsDeliveredLateDoesNotLandInReusedMemory) {
    env.set("FABTOPO_INCLUDE", "rail*");
    const Outcome outcome =
        run_program({"timeout", "-s", "KILL", "150", SOURCE_DIR "/test/prov/veth_rails.sh", "40,40",
                     "bash", "-ec",
                     R"(tc qdisc change dev rail0 root tbf rate 8bit burst 12k limit 4m
            counter() { $PEER cat /sys/class/net/$1/statistics/rx_bytes; }
            { until (($(counter rail1) > 5 << 20)); do sleep 0.02; ((SECONDS < 60)); done
              before=$(counter rail0)
              tc qdisc change dev rail0 root tbf rate 40mbit burst 256k limit 4m
              echo >/dev/udp/198.18.0.2/9 # which wakes the queue
              until (($(counter rail0) - before > 4000)); do sleep 0.02; ((SECONDS < 60)); done
              echo "they have arrived" >&2
            } | "$0" -l 4 $PEER "$0" -t)",
                     BUILD_DIR "/examples/stripe"});
    if (outcome.status == 77) GTEST_SKIP() << "it needs network namespaces: " << outcome.err;
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("they have arrived"));
    EXPECT_THAT(outcome.out, testing::ContainsRegex("has fenced.*are right.*are right"));
}

/// The two hosts' rails of equal id do not meet, and nothing in their addresses says so.
TEST_F(Stripe, FindsThePairsThatMeetByItself) {
    env.set("FABTOPO_INCLUDE", "rail*");
    const Outcome outcome =
        run_program({"timeout", "-s", "KILL", "150", SOURCE_DIR "/test/stacks/survey/site",
                     "joined_rails 2 100; ip link add name other up type bridge; move a rail1 "
                     "other; move b rail0 other\n"
                     "await_links; stripe=" BUILD_DIR "/examples/stripe\n"
                     "on a $stripe 8 on b $stripe -t"});
    if (outcome.status == 77) GTEST_SKIP() << "it needs network namespaces: " << outcome.err;
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("all 8388608 bytes"));
}

TEST_F(Stripe, MovesDeviceMemoryWhereTheProviderCan) {
    add_gpus();
    const Outcome outcome = run("test/prov/stripe_with_hmem", "1");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("writer: device memory, tcp rails lo (100%)\n"));
    EXPECT_THAT(outcome.out, HasSubstr("writer: all 1048576 bytes of "));
}

TEST_F(Stripe, EachOpxRailOpensItsOwnCard) {
    MachineBuilder builder;
    const NodeId bridge = builder.pci_switch(builder.host_bridge(builder.numa_node(0)), 0x10, {});
    builder.accelerator(builder.function(bridge, {0, 0x12, 0, 0}, {0x10de, 0x2330, 0x0302}, {}));
    for (const std::uint8_t unit : {1, 2}) {
        builder.nic(builder.function(bridge, {0, unit, 0, 0}, {0x8086, 0x24f0, 0x0208}, {}),
                    Network::omnipath, "hfi1_" + std::to_string(unit), {});
    }
    env.set("FABTOPO_INPUT",
            scratch.write("opx.json", write_snapshot(builder.build(), SnapshotForm::identified)));
    env.set("FABTOPO_INCLUDE", "");
    use_fakes(env, "cuda pci=0000:12:00.0;");
    const Outcome outcome = run("test/prov/stripe_with_hmem", "1");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out,
                HasSubstr("writer: device memory, opx rails hfi1_1 (50%) hfi1_2 (50%)\n"));
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("unit 1\n"), HasSubstr("unit 2\n"),
                                            testing::Not(HasSubstr("unit 0"))));
}

TEST_F(Stripe, FindsTheFirstByteThatDidNotArrive) {
    add_gpus();
    env.set("FAKE_LOSE_WRITE", "2");
    const Outcome outcome = run("test/prov/stripe_with_hmem", "1");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("stripe: the word at byte 24576 is wrong"));
}

TEST_F(Stripe, SaysWhyItLeavesTheDevice) {
    add_gpus();
    const Outcome outcome = run("examples/stripe", "1");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("writer: 0000:12:00.0: tcp offers nothing on lo that meets "
                                       "the hints, which ask for FI_HMEM"));
    EXPECT_THAT(outcome.out, HasSubstr("writer: host memory"));
}

TEST_F(Stripe, RefusesBadSizesAndMachinesWithoutRails) {
    for (const char* const mib : {"0", "-1", "4k", "", "99999999999999999999"})
        EXPECT_EQ(run("examples/stripe", mib).status, 2) << mib;
    env.set("FABTOPO_EXCLUDE", "*");
    const Outcome outcome = run("examples/stripe", "1");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("writer: no NIC is usable"));
}

}  // namespace
}  // namespace ft::test
