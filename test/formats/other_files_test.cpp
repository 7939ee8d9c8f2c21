#include <gmock/gmock.h>

#include "test/support/export_fixtures.hpp"
#include "test/support/sys_tree.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/overlay.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/input.hpp"

namespace ft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(OtherFiles, EachIsNamedWithTheCommandToRun) {
    const std::vector<std::array<std::string, 3>> cases{
        {"-+-[0000:00]-+-00.0\n |           \\-01.0-[01]----00.0\n", "`lspci -t`", "lstopo"},
        {"53:00.0 3D controller: NVIDIA\n\tCapabilities: <access denied>\n", "`lspci`", "capture"},
        {"-[0008:00]---00.0-[01]----00.0\n", "`lspci -t`", "lstopo"},
        {"$ fabtopo capture\n" + write_snapshot({}), "other text before it", "Remove"},
        {"```json\n" + write_snapshot({}) + "```", "inside Markdown", "Remove"},
        {"Machine (252GB total)\n  Package L#0\n", "lstopo's text", "--whole-io"},
        {R"(<graphs version="1"><graph id="0"/></graphs>)", "graph file", "NCCL_TOPO_DUMP_FILE"},
        {"node:1:1 [0] NCCL INFO === System", "NCCL's log", "NCCL_TOPO_DUMP_FILE"},
        {"| NVIDIA-SMI 550.54  Driver Version: 550.54 |", "list of GPUs", "topo -m"},
        {"GPU0 GPU1\nGPU0 X OK\nGPU1 OK X\nCNS = Chipset not supported", "-p2p", "topo -m"},
        {"== Weight between two GPUs ==\n GPU0 GPU1\nGPU0 0 15\n", "rocm-smi", "capture"},
        {"CA 'mlx5_0'\n\tPort 1:\n\t\tState: Active\n", "`ibstat`, which", "topo -m"},
        {"<pre>hca_id: mlx5_0\nport: 1\nstate: PORT_DOWN (1)</pre>", "`ibv_devinfo`", "topo -m"},
        {"Infiniband device 'mlx5_0' port 1 status:\n\tstate: 4: ACTIVE", "`ibstatus`", "topo -m"},
        {"mlx5_0 port 1 ==> ib0 (Up)\n", "`ibdev2netdev`", "topo -m"},
        {"NIC Legend:\n\n  NIC0: mlx5_0\n", "the end of nvidia-smi's matrix", "whole"},
        {read_file(SOURCE_DIR "/test/cluster/format-1.jsonl"), "records", "fabtopo cluster"},
        {std::string("\xff\xfeG\0P\0U\0", 8), "UTF-16", "UTF-8"}};
    for (const auto& [text, what, command] : cases) {
        const std::string& bytes = text;
        EXPECT_THAT(error_of([&] { read_recording(bytes); }),
                    AllOf(HasSubstr(what), HasSubstr(command)));
    }
}

TEST(OtherFiles, WhatRealPackersWriteIsNamedByEachReader) {
    const std::string file = data_path("smi-matrix.txt");
    for (const auto& [packer, unpacker] : std::vector<std::pair<Names, std::string>>{
             {{"gzip", "-c", file}, "`gunzip FILE`"},
             {{"tar", "-cf", "-", file}, "`tar -xf FILE`"}}) {
        const std::string packed = run_program(packer).out;
        expect_refused({"-i", "-"}, unpacker, packed);
        expect_refused({"--sample", "mixed", "--overlay", "-"}, unpacker, packed);
        expect_refused({"cluster", "-"}, unpacker, packed);
    }
}

TEST(OtherFiles, AGatheredSysIsNamed) {
    const SysTree sys;
    expect_refused({"-i", sys.root()}, "lstopo -i FOLDER --whole-io");
    expect_refused({"--sample", "mixed", "--overlay", sys.root()}, "hwloc-gather-topology");
}

TEST(OtherFiles, AnInputGivenAsAnOverlayIsNamed) {
    const auto refusal = [](const std::string& text) {
        return error_of([&] { apply_overlay({}, text); });
    };
    EXPECT_THAT(refusal(write_snapshot({})),
                AllOf(HasSubstr("a snapshot"), HasSubstr("export nccl")));
    EXPECT_THAT(refusal(read_file(data_path("smi-matrix.txt"))), HasSubstr("nvidia-smi's matrix"));
}

}  // namespace
}  // namespace ft::test
