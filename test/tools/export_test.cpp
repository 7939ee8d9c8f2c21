#include <nlohmann/json.hpp>

#include "test/support/export_fixtures.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

TEST(Export, EnvPerRankPrintsLinesForOneAccelerator) {
    const std::string lines =
        "export UCX_NET_DEVICES=bnxt_re3:1\nexport NCCL_IB_HCA='=bnxt_re3:1'\n"
        "export NVSHMEM_HCA_LIST=bnxt_re3:1\nexport FI_VERBS_DEVICE_NAME=bnxt_re3\n";
    for (const char* const gpu : {"3", "65:00.0"}) {
        const Outcome outcome =
            run_clean({}, {"export", "env", "--per-rank", "--gpu", gpu, "--sample", "mi300x-roce"});
        EXPECT_THAT(outcome.out, testing::StartsWith(lines + "export FABTOPO_OWN="));
        EXPECT_EQ(outcome.err, "");
    }
    EXPECT_THAT(
        run_clean({"LOCAL_RANK=3"}, {"--sample", "mi300x-roce", "export", "env", "--per-rank"}).out,
        testing::StartsWith(lines));
    const json body = json::parse(
        run_clean({}, {"export", "env", "--gpu", "3", "--sample", "mi300x-roce", "--json"}).out);
    EXPECT_EQ(body["format"], 1);
    EXPECT_EQ(body["accelerator"]["pci"], "0000:65:00.0");
    EXPECT_EQ(body["variables"]["UCX_NET_DEVICES"], "bnxt_re3:1");
    EXPECT_EQ(split(body["variables"]["NCCL_IB_HCA"].get<std::string>(), ',').size(), 8U);
}

TEST(Export, AFileGetsWhatStandardOutputWouldAndAFailureLeavesItAlone) {
    Scratch folder;
    for (Names command : std::vector<Names>{{"export", "env", "--gpu", "0", "--json"},
                                            {"export", "nccl"},
                                            {"export", "vllm"},
                                            {"export", "sglang"},
                                            {"draw"}}) {
        const std::string file = folder.write("out", "old");
        command.insert(command.end(), {"--sample", "h100-efa"});
        const std::string printed = run_clean({}, command).out;
        command.insert(command.end(), {"-o", file});
        EXPECT_EQ(run_clean({"FABTOPO_SCOPE=none"}, command).status, 2);
        Names no_room{"sh", "-c", R"(ulimit -f 0; exec "$@" 2>/dev/null)", "sh", built_command};
        no_room.insert(no_room.end(), command.begin(), command.end());
        EXPECT_EQ(run_program(no_room).status, 2);
        EXPECT_EQ(read_file(file), "old");
        EXPECT_EQ(list_folder(folder.path()), Names{"out"});
        EXPECT_EQ(run_clean({}, command).out, "");
        EXPECT_EQ(read_file(file), printed);
    }
    expect_refused({"export", "nccl", "--sample", "mixed", "-o", ""}, "the name is empty");
    expect_refused({"draw", "--sample", "mixed", "-o", folder.path() / "no/out"}, "cannot write");
}

TEST(Export, SglangTakesOneVendorAndSaysWhereItsOrderIsAGuess) {
    const Names command{"export", "sglang", "--sample", "mixed"};
    const Outcome nvidia = run_clean({}, command);
    EXPECT_EQ(json::parse(nvidia.out), json::parse(R"({"0": "mlx5_0", "1": "mlx5_1"})"));
    EXPECT_THAT(nvidia.err, HasSubstr("several vendors"));
    EXPECT_THAT(run_clean({}, {"export", "sglang", "--sample", "mi300x-roce"}).err,
                HasSubstr("assume PCI order"));
}

TEST(Export, EverySampleKeepsItsRailsThroughNccl) {
    const auto rails_of = [](const Outcome& map) {
        const json document = json::parse(map.out);
        json rails;
        for (const json& accelerator : document["accelerators"]) {
            for (const json& rail : accelerator["rails"])
                rails.push_back({accelerator["pci"], rail["pci"], rail["name"], rail["gbps"]});
        }
        return rails;
    };
    for (const char* const sample : {"h100-efa", "mi300x-roce", "mi250x-slingshot", "mixed"}) {
        const std::string xml = run_clean({}, {"export", "nccl", "--sample", sample}).out;
        EXPECT_EQ(rails_of(run_clean({}, {"-i", "-", "--json"}, xml)),
                  rails_of(run_clean({}, {"--sample", sample, "--json"})));
    }
    EXPECT_THAT(run_clean({}, {"export", "rccl", "--sample", "mixed"}).out,
                HasSubstr("<system version=\"2\">"));
}

TEST(Export, MooncakeGetsEachRuntimesOrdinals) {
    const Names command{"export", "mooncake", "--sample", "mixed"};
    EXPECT_EQ(json::parse(run_clean({}, command).out), json::parse(R"({
        "cpu:0": [["mlx5_0"], ["mlx5_1", "mlx5_2"]], "cpu:1": [["mlx5_2"], ["mlx5_0", "mlx5_1"]],
        "cuda:0": [["mlx5_0"], ["mlx5_1", "mlx5_2"]], "cuda:1": [["mlx5_1"], ["mlx5_0", "mlx5_2"]],
        "hip:0": [["mlx5_2"], ["mlx5_0", "mlx5_1"]], "hip:1": [["mlx5_2"], ["mlx5_0", "mlx5_1"]],
        "rocm:0": [["mlx5_2"], ["mlx5_0", "mlx5_1"]], "rocm:1": [["mlx5_2"], ["mlx5_0", "mlx5_1"]]})"));
    EXPECT_THAT(run_clean({}, command).err, HasSubstr("hip: ordinals assume PCI order"));
    const json swapped = json::parse(
        run_clean({"CUDA_VISIBLE_DEVICES=1,0"}, {"export", "mooncake", "--sample", "h100-efa"})
            .out);
    EXPECT_EQ(swapped["cuda:0"][0][0], "rdmap84s0");
    EXPECT_FALSE(swapped.contains("cuda:2"));
}

TEST(Export, MooncakeNamesADeviceOnceAndFallsBackOnTheNearest) {
    const json server = json::parse(
        run_clean({}, {"export", "mooncake", "-i", data_path("server.hwloc2.xml"), "--json"}).out);
    EXPECT_EQ(server["format"], 1);
    EXPECT_EQ(server["matrix"]["hip:1"], json::parse(R"([["mlx4_0"], ["mlx5_0"]])"));
    const json roce =
        json::parse(run_clean({}, {"export", "mooncake", "--sample", "mi300x-roce"}).out);
    EXPECT_EQ(roce["hip:7"][1][0], "bnxt_re4");
}

TEST(Export, NamesStayTextInTheShellAndInJson) {
    const std::string machine = machine_with_nic_named(markup);
    const std::string lines = run_clean({}, {"export", "env", "-i", "-"}, machine).out;
    EXPECT_EQ(run_program({"sh"}, lines + "printf %s \"$UCX_NET_DEVICES\"").out, markup + ":1");
    EXPECT_EQ(json::parse(run_clean({}, {"export", "mooncake", "-i", "-"}, machine).out)["cuda:0"],
              json::array({json::array({markup}), json::array()}));
}

TEST(Export, NoCommandLetsANameDriveTheTerminal) {
    const std::string server = data_path("server.hwloc2.xml");
    for (Names command : std::vector<Names>{{"export", "env"},
                                            {"export", "env", "--json"},
                                            {"export", "nccl"},
                                            {"export", "mooncake"},
                                            {"export", "sglang"},
                                            {"run", "-n"},
                                            {"run", "-n", "--per-rank"},
                                            {"run", "-n", "--json"},
                                            {"diff", server},
                                            {"diff", server, "--json"},
                                            {"draw"}}) {
        command.insert(command.begin(), {"-i", "-"});
        const Outcome outcome = run_clean({}, command, machine_with_nic_named(escapes));
        EXPECT_THAT(outcome.out, HasSubstr("[31m")) << join(command, " ") << outcome.err;
        EXPECT_TRUE(is_plain_text(outcome.out + outcome.err)) << join(command, " ");
    }
}

TEST(Export, WhatCannotBeWrittenIsRefused) {
    expect_refused({"export"}, "required");
    expect_refused({"export", "yaml"}, "choose from env, nccl, rccl, mooncake");
    expect_refused({"export", "nccl", "--json"}, "has no JSON");
    expect_refused({"export", "nccl", "--gpu", "0"}, "drop --gpu");
    expect_refused({"export", "vllm", "--per-rank"}, "drop --per-rank");
    expect_refused({"export", "env", "--sample", "h100-efa"}, "choose one with --gpu");
    expect_refused({"export", "env", "--sample", "h100-efa", "--gpu", ""}, "--gpu is empty");
    expect_refused({"export", "env", "--sample", "h100-efa", "--gpu", "8"}, "8");
    expect_refused({"export", "mooncake", "--sample", "h100-efa", "-p", "tcp"}, "RDMA devices");
    expect_refused({"export", "mooncake", "-i", "-"}, "device names", machine_with_nic_named(""));
}

}  // namespace
}  // namespace ft::test
