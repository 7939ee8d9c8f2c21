#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/cluster/records.hpp"
#include "test/support/process.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/scratch.hpp"
#include "test/support/sys_tree.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

std::string cluster_output(std::vector<std::string> arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), "cluster");
    const Outcome outcome = run_fabtopo(arguments, input);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
}

TEST(ClusterCommand, TheSummaryNamesTheOddHostAndCheckFailsForIt) {
    EXPECT_EQ(cluster_output({format_1_path}), read_file(SOURCE_DIR "/test/cluster/format-1.txt"));
    EXPECT_EQ(run_fabtopo({"cluster", "--check", format_1_path}).status, 1);
    EXPECT_EQ(run_fabtopo({"cluster", "--check", "-"}, hosts_text({0, 0}, 2)).status, 0);
    const json odd = json::parse(cluster_output({format_1_path, "--json"}))["odd_hosts"];
    ASSERT_EQ(odd.size(), 1U);
    EXPECT_EQ(odd[0]["hostname"], "node2");
    EXPECT_EQ(odd[0]["aspect"], "speeds");
}

TEST(ClusterCommand, LongListsAreCutUnlessVerbose) {
    const std::string records = hosts_text(std::vector<unsigned>(10), 1);
    EXPECT_THAT(cluster_output({"-"}, records), HasSubstr("  and 2 more hosts\n"));
    EXPECT_THAT(cluster_output({"-", "-v"}, records), HasSubstr("  h9: rank 9\n"));
}

TEST(ClusterCommand, JsonHasTheShapeAndEachRanksCoordinates) {
    const json even =
        json::parse(cluster_output({"-", "--json"}, hosts_text({1, 1, 2, 2, 3, 3}, 4)));
    EXPECT_EQ(even["format"], 1);
    EXPECT_EQ(even["hosts"], 6);
    EXPECT_EQ(even["domains"], 3);
    EXPECT_EQ(even["shape"], json({3, 2, 4}));
    EXPECT_EQ(even["ranks"][13], json::parse(R"({"rank": 13, "coords": [1, 1, 1]})"));

    const json mixed = json::parse(cluster_output({"--json", "-"}, hosts_text({1, 0, 1}, 1)));
    EXPECT_EQ(mixed["shape"], nullptr);
    EXPECT_EQ(mixed["ranks"][2], json::parse(R"({"rank": 2, "coords": null})"));
    EXPECT_EQ(mixed["groups"], json::parse(R"({"node": [[0], [1], [2]], "fabric": [[0, 2], [1]],
                                               "rdma": [[0, 1, 2]]})"));
}

TEST(ClusterCommand, PairPrintsTheTierAndOnRequestTheRails) {
    EXPECT_EQ(cluster_output({format_1_path, "--pair", "0", "1"}), "node\n");
    EXPECT_EQ(cluster_output({"--pair", "0", "2", format_1_path}), "fabric\n");
    EXPECT_EQ(cluster_output({format_1_path, "--pair", "0", "5", "-v"}),
              "rdma\n"
              "  RAIL OF 0  RAIL OF 5  Gb/s  SUBNET\n"
              "  0 mlx5_0   2 mlx5_2   400   fe80:0000:0000:0000\n"
              "  1 mlx5_1   3 mlx5_3   252   fe80:0000:0000:0001\n");
    const json pair = json::parse(cluster_output({format_1_path, "--pair", "5", "0", "--json"}));
    EXPECT_EQ(pair["tier"], "rdma");
    EXPECT_EQ(pair["rails"][1]["local"]["id"], 3);
    EXPECT_EQ(pair["rails"][1]["remote"]["id"], 1);

    const std::string apart = record_text(0, "a", 0, R"(, "rails": [{"subnet": "x"}])") +
                              record_text(1, "b", 0, R"(, "rails": [{"subnet": "y"}])");
    EXPECT_THAT(cluster_output({"-", "--pair", "0", "1", "-v"}, apart), HasSubstr("give --routed"));
    EXPECT_THAT(cluster_output({"-", "--pair", "0", "1", "-v", "--routed"}, apart),
                HasSubstr("  routed\n"));

    const std::string crossed =
        record_text(0, "a", 0, R"(, "rails": [{"id": 0, "name": "near"}])") +
        record_text(1, "b", 0, R"(, "rails": [{"id": 1, "name": "far"}])");
    EXPECT_THAT(cluster_output({"-", "--pair", "0", "1", "-v"}, crossed), HasSubstr("far"));
    EXPECT_THAT(cluster_output({"-", "--pair", "0", "1", "-v", "--isolated"}, crossed),
                testing::Not(HasSubstr("far")));
}

TEST(ClusterCommand, RecordsCarryTheWiring) {
    const auto records = [](const char* wiring) {
        std::string text;
        for (const char* const rank : {"0", "1"}) {
            text += cluster_output({"--record", "--sample", "mi300x-roce", "--rank", rank, "--gpu",
                                    rank, "--wiring", wiring});
        }
        return text;
    };
    const Outcome routed = run_fabtopo({"cluster", "-", "--pair", "0", "1", "--json", "--isolated"},
                                       records("routed"));
    EXPECT_THAT(routed.err, HasSubstr("passed over"));
    const json pair = json::parse(routed.out);
    EXPECT_EQ(pair["wiring"], "routed");
    EXPECT_NE(pair["rails"][0]["local"]["id"], pair["rails"][0]["remote"]["id"]);

    const auto apart = [](const std::string& wiring) {
        const std::string start = R"(, "wiring": ")" + wiring + R"(", "rails": [{"id": 0, )";
        return record_text(0, "a", 0, start + R"("subnet": "x"}])") +
               record_text(1, "b", 0, start + R"("subnet": "y"}])");
    };
    EXPECT_THAT(cluster_output({"-", "--pair", "0", "1", "-v"}, apart("unknown")),
                HasSubstr("the wiring is unknown"));
    EXPECT_THAT(cluster_output({"-", "--pair", "0", "1", "--json"}, apart("subnets")),
                HasSubstr("they share no subnet. The wiring is 'subnets' at rank 0"));
}

TEST(ClusterCommand, PeersAreListedByTier) {
    EXPECT_EQ(cluster_output({format_1_path, "--peers", "2"}),
              "node:   2-3\nfabric: 0-1\nrdma:   4-7\n");
    EXPECT_EQ(json::parse(cluster_output({format_1_path, "--peers", "2", "--json"}))["peers"],
              json::parse(R"({"node": [2, 3], "fabric": [0, 1], "rdma": [4, 5, 6, 7]})"));
}

TEST(ClusterCommand, NamesFromRecordsStayText) {
    const std::string records =
        record_text(0, R"(\u001b[2J\")", 0, R"(, "model": "\u009b", "hostname": "\u0007")") +
        record_text(1, "b", 0, R"(, "model": "m")") + record_text(2, "c", 0, R"(, "model": "m")");
    const std::string text = cluster_output({"-"}, records);
    EXPECT_THAT(text, HasSubstr("\\x07 (\\x1b[2J\") differs in accelerators"));
    EXPECT_THAT(text, Not(testing::ContainsRegex("[\x1b\x9b\x07]")));
    EXPECT_EQ(json::parse(cluster_output({"-", "--json"}, records))["odd_hosts"][0]["host"],
              "\x1b[2J\"");
}

TEST(ClusterCommand, TheRecordHasTheLaunchersRankAndItsAcceleratorsRails) {
    ScopedEnv env("FABTOPO_HOST_ID", "rack 1");
    env.set("RANK", "11");
    env.set("WORLD_SIZE", "16");
    env.set("LOCAL_RANK", "3");
    const json map = json::parse(run_fabtopo({"--sample", "h100-efa", "--json"}).out);
    const json record = json::parse(cluster_output({"--record", "--sample", "h100-efa"}));
    EXPECT_EQ(record["rank"], 11);
    EXPECT_EQ(record["ranks"], 16);
    EXPECT_EQ(record["host"], "rack 1");
    EXPECT_EQ(record["platform"]["name"], "cuda");
    EXPECT_EQ(record["pci"], map["accelerators"][3]["pci"]);
    ASSERT_EQ(record["rails"].size(), 4U);
    EXPECT_EQ(record["rails"][3]["id"], map["accelerators"][3]["rails"][3]["id"]);

    const json given = json::parse(
        cluster_output({"--record", "--sample", "h100-efa", "--rank", "40", "--gpu", "0"}));
    EXPECT_EQ(given["rank"], 40);
    EXPECT_FALSE(given.contains("ranks"));
    EXPECT_EQ(given["pci"], map["accelerators"][0]["pci"]);
}

TEST(ClusterCommand, TheLiveRecordHasTheBootIdAndIsACluster) {
    const ScopedEnv env("FABTOPO_HOST_ID", "");
    const std::string record = cluster_output({"--record", "--rank", "0"});
    EXPECT_EQ(json::parse(record)["host"], read_attribute("/proc/sys/kernel/random/boot_id"));
    EXPECT_EQ(json::parse(cluster_output({"-", "--json"}, record))["hosts"], 1);
}

TEST(ClusterCommand, EachRecordingIsAHostOfItsOwn) {
    ScopedEnv env("FABTOPO_HOST_ID", "");
    Scratch folder;
    const std::string capture = run_fabtopo({"capture", "--sample", "h100-efa"}).out;
    const std::string a = folder.write("a/node.json", capture);
    const std::string b = folder.write(std::string(250, 'b') + "/node.json", capture);
    const auto record = [&](const char* rank, const std::string& file) {
        return run_fabtopo({"cluster", "--record", "--rank", rank, "--gpu", rank, "-i", file},
                           capture);
    };
    const Outcome piped = record("3", "-");
    EXPECT_THAT(piped.err, HasSubstr("FABTOPO_HOST_ID names it"));
    const std::string records = record("0", a).out + record("2", b).out + piped.out +
                                record("1", folder.path() / "a/../a/node.json").out;
    const std::string boot_id = read_attribute("/proc/sys/kernel/random/boot_id");
    EXPECT_EQ(records.find(boot_id), std::string::npos);
    EXPECT_EQ(json::parse(cluster_output({"-", "--json"}, records))["groups"]["node"],
              json::parse("[[0, 1], [2], [3]]"));

    env.set("FABTOPO_INPUT", a);
    env.set("RANK", "0");
    EXPECT_EQ(json::parse(cluster_output({"--record", "--gpu", "0"}))["host"], boot_id)
        << "a launched rank runs on the host that the variable describes";
}

TEST(ClusterCommand, TheRecordHasNvmlsFabricOnceItIsComplete) {
    SysTree sys;
    sys.function("0000:10:00.0", h100);
    const std::string id = "000102030405060708090a0b0c0d0e0f";
    const auto record_in_state = [&](int state) {
        ScopedEnv env;
        use_fakes(env,
                  fmt::format("nvml pci=0000:10:00.0 fabric={} clique=9 state={};", id, state));
        return json::parse(cluster_output({"--record", "--gpu", "10:00.0"}));
    };
    EXPECT_EQ(record_in_state(3)["fabric"], json({{"id", id}, {"clique", 9}}));
    EXPECT_FALSE(record_in_state(2).contains("fabric"));
}

TEST(ClusterCommand, BadUsageOrInputExits2) {
    const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
        {{"cluster"}, "give either a file of records or --record"},
        {{"cluster", "/no/such"}, "/no/such: No such file"},
        {{"cluster", "-"}, "standard input: line 1: the record is cut short"},
        {{"cluster", format_1_path, "--pair", "0", "8"}, "there is no rank 8"},
        {{"cluster", format_1_path, "--peers", "x"}, "--peers: 'x' is not a number"},
        {{"cluster", format_1_path, "--rank", "0"}, "go with --record"},
        {{"cluster", "--record", "--sample", "mixed", "--rank", "2", "--ranks", "2"},
         "there is no rank 2 in a job of 2 ranks"},
        {{"cluster", "--record", "--sample", "mixed", "--rank", "16777216"}, "'rank' must be"},
    };
    for (const auto& [arguments, message] : cases) {
        const Outcome outcome = run_fabtopo(arguments, "{");
        EXPECT_EQ(outcome.status, 2) << message;
        EXPECT_EQ(outcome.out, "");
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
}

}  // namespace
}  // namespace ft::test
