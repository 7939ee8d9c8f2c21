#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/export_fixtures.hpp"
#include "test/support/property.hpp"
#include "test/support/routes.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/input.hpp"

namespace ft::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string smi_text() { return read_file(data_path("smi-matrix.txt")); }

/// Each GPU's paths to the NICs.
Names nic_paths(const Machine& machine) {
    Names rows;
    for (const Accelerator& gpu : machine.accelerators) {
        Names cells;
        for (const Nic& nic : machine.nics) {
            const auto path = path_between(machine.tree, gpu.node, nic.node);
            cells.emplace_back(path ? name_of(*path) : "?");
        }
        rows.push_back(join(cells, " "));
    }
    return rows;
}

std::string numa_nodes_of_gpus(const std::string& text) {
    const Machine machine = read_recording(text);
    Names nodes;
    for (const Accelerator& gpu : machine.accelerators) {
        const auto node = machine.tree.numa_of(gpu.node);
        nodes.push_back(node ? std::to_string(*node) : "?");
    }
    return join(nodes, " ");
}

TEST(SmiMatrix, TheMachineHasItsPathsNodesNamesAndLinks) {
    const Machine machine = read_recording(smi_text());
    EXPECT_THAT(nic_paths(machine), ElementsAre("NODE PXB SYS SYS SYS", "PIX NODE SYS SYS SYS",
                                                "SYS SYS PHB NODE SYS", "SYS SYS NODE PIX SYS"));
    EXPECT_THAT(shares(make_plan(machine, {})),
                ElementsAre("mlx5_1", "mlx5_0", "mlx5_2", "mlx5_3"));
    EXPECT_EQ(numa_nodes_of_gpus(smi_text()), "0 0 2 2");
    EXPECT_EQ(machine.numa_nodes.at(1).cpus, "48-71");
    EXPECT_EQ(routes_from(machine)[3], "switch nvlink x12 hops=2 ? peer");
    EXPECT_EQ(routes_from(read_recording(replaced(smi_text(), "NV12", "NV4")))[3],
              "direct nvlink x4 hops=1 ? peer");
    EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("addresses, so they are made up")));
}

TEST(SmiMatrix, HowItWasPastedChangesNothing) {
    const std::string text = smi_text();
    const std::string plain = replaced(replaced(text, "\x1b[4m", ""), "\x1b[0m", "");
    std::string in_header = plain.substr(0, plain.find("NIC Legend"));
    for (const char* const number : {"0", "1", "2", "3"})
        in_header = replaced(in_header, std::string("NIC") + number, std::string("mlx5_") + number);
    const std::string clean = write_snapshot(read_recording(text));
    for (const std::string& form :
         {plain,
          replaced(plain, "\t", "    "),
          replaced(plain, "\t", "\xc2\xa0 "),
          std::string(trim(plain)),
          replaced(text, "\n", "\r"),
          "\xef\xbb\xbf" + replaced(text, "\n", "\r\n\r\n"),
          replaced(text, "\x1b", ""),
          replaced(text, "\x1b", "\xef\xbf\xbd"),
          replaced(text, "\x1b", "^["),
          replaced(text, "\x1b", "\\e"),
          lower(text),
          "root@gpu7:~# nvidia-smi topo -m\n" + text + "root@gpu7:~# echo GPU0 is slow\n",
          "<details>\nIs GPU0 slow?\n```\n" + text + "```\n</details>",
          "{me}$ nvidia-smi topo -m\n" + text,
          "> " + replaced(text, "\n", "\n> "),
          "7: " + replaced(text, "\n", "\n7: "),
          "gpu01 " + replaced(text, "\n", "\ngpu01 "),
          "Jan 01 gpu0 prolog[8]: " + replaced(text, "\n", "\nJan 01 gpu0 prolog[8]: "),
          text + "This \"machine\" is slow.\n",
          replaced(plain, "NIC4\tCPU", "NIC4CPU"),
          "[1,0]<stdout>:" + replaced(text, "\n", "\n[1,0]<stdout>:"),
          replaced(plain, "\t", " | "),
          text + "My topology file has <system>\n<cpu>\n...</system>\n",
          replaced(in_header, "NIC4", "mlx5_10")}) {
        EXPECT_EQ(write_snapshot(read_recording(form)), clean) << form;
    }
}

TEST(SmiMatrix, AGuessedLinkLayerDoesNotOustTheNearestNics) {
    const auto rails = [](const std::string& cells) {
        return shares(
            make_plan(read_recording("GPU0 mlx5_bond_0 mlx5_0 mlx5_1 CPU Affinity\nGPU0 X " +
                                     cells + " 0-3\n"),
                      {}));
    };
    EXPECT_THAT(rails("PIX NODE NODE"), ElementsAre("mlx5_bond_0"));
    EXPECT_THAT(rails("PHB NODE NODE"), ElementsAre("mlx5_0 mlx5_1"));
    EXPECT_THAT(rails("PIX PIX NODE"), ElementsAre("mlx5_0"));
}

TEST(SmiMatrix, NamesAndBondsTellTheLinkLayer) {
    const auto plan = [](const std::string& text) { return make_plan(read_recording(text), {}); };
    EXPECT_THAT(shares(plan("GPU0 mlx5_eth0 mlx5_ib0\nGPU0 X PIX PIX")), ElementsAre("mlx5_ib0"));
    const auto beside_bond = [&](const char* second) {
        return plan(fmt::format("GPU0 mlx5_0 mlx5_1 mlx5_bond_0\nGPU0 X PIX {0} PIX\n"
                                "mlx5_bond_0 PIX PIX {0} X",
                                second))
            .fabric.value()
            .network;
    };
    EXPECT_EQ(beside_bond("PIX"), Network::roce);
    EXPECT_EQ(beside_bond("NODE"), Network::infiniband);
}

TEST(SmiMatrix, OneThatCannotTellWhichNicIsNearSaysSo) {
    const auto warnings = [](const char* first, const char* second) {
        return join(read_recording(
                        fmt::format("GPU0 GPU1 a b\nGPU0 X NV1 {}\nGPU1 NV1 X {}", first, second))
                        .warnings,
                    "\n");
    };
    EXPECT_THAT(warnings("SYS SYS", "SYS SYS"), HasSubstr("every NIC is SYS from every GPU"));
    EXPECT_THAT(warnings("PHB PHB", "PHB PHB"), HasSubstr("cannot tell which NIC is near"));
    EXPECT_THAT(warnings("PIX SYS", "SYS SYS"), HasSubstr("whether GPU1 and b share a NUMA node"));
    EXPECT_THAT(warnings("NODE SYS", "SYS NODE"), testing::Not(HasSubstr("cannot tell")));
    EXPECT_THAT(warnings("PIX PIX", "PIX PIX"), testing::Not(HasSubstr("cannot tell")));
}

TEST(SmiMatrix, TheGpusRowsAloneGiveThePaths) {
    const std::string text = smi_text();
    const Machine machine = read_recording(text.substr(0, text.find("\nNIC0")));
    EXPECT_EQ(nic_paths(machine), nic_paths(read_recording(text)));
    EXPECT_THAT(machine.warnings, Contains(HasSubstr("NIC legend is missing")));
}

TEST(SmiMatrix, NumaNodesAreReadAsEachDriverAndContainerPrintsThem) {
    const auto nodes = [](const char* heads, const char* path, const char* first,
                          const char* second) {
        return numa_nodes_of_gpus(fmt::format("GPU0 GPU1 {0}\nGPU0 X {1} {2}\nGPU1 {1} X {3}\n",
                                              heads, path, first, second));
    };
    const char* const all = "CPU Affinity NUMA Affinity GPU NUMA ID";
    EXPECT_EQ(nodes(all, "NV18", "0-71 0,2-17 N/A", "72-143 1,18-33 N/A"), "0 1");
    EXPECT_EQ(nodes(all, "NV18", "0-71 0 4", "72-143 1 12"), "0 1");
    EXPECT_EQ(nodes(all, "SYS", "0-3 3 N/A", "7 N/A"), "3 7");
    EXPECT_EQ(nodes(all, "NODE", "0-3 3 N/A", "N/A"), "3 3");
    EXPECT_EQ(nodes(all, "PHB", "0-95 0-1 N/A", "0-95 0-1 N/A"), "? ?");
    EXPECT_EQ(nodes("CPU Affinity", "SOC", "0-9", "10-19"), "0 1");
    EXPECT_EQ(nodes("CPU Affinity", "SYS", "0-19", "0-19"), "0 1");
    EXPECT_THAT(read_recording("GPU0 GPU1\nGPU0 X SYS\nGPU1 SYS X").warnings,
                Contains(HasSubstr("NUMA nodes' numbers, so they are made up")));
}

TEST(SmiMatrix, PathsThatNoTreeHasAreReported) {
    const Machine machine =
        read_recording("GPU0 GPU1 a b\nGPU0 X NV1 PIX PHB\nGPU1 NV1 X PIX PIX\n");
    EXPECT_THAT(machine.warnings, Contains(HasSubstr("GPU0 to b is PHB there and PIX here")));
}

TEST(SmiMatrix, TheMatrixOfAnyMachineGivesItsPathsBack) {
    for_all([] {
        TestMachine box;
        for (unsigned node = pick(1, 3); node > 0; --node) {
            for (unsigned bridge = pick(1, 2); bridge > 0; --bridge) {
                TestMachine::Place host = box.numa(node).host_bridge().gpus(1).nics(pick(0, 1));
                TestMachine::Place outer = host.pci_switch();
                for (unsigned inner = pick(0, 2); inner > 0; --inner)
                    outer.pci_switch().gpus(pick(0, 2)).nics(pick(0, 2));
            }
        }
        const Machine machine = box.machine();
        std::vector<std::pair<std::string, NodeId>> columns;
        for (const Accelerator& gpu : machine.accelerators)
            columns.emplace_back(fmt::format("GPU{}", columns.size()), gpu.node);
        for (const Nic& nic : machine.nics) columns.emplace_back(nic.name, nic.node);
        std::string header;
        std::string rows;
        for (const auto& [label, from] : columns) {
            header += "\t" + label;
            rows += "\n" + label;
            for (const auto& column : columns) {
                rows += std::string("\t") +
                        (column.second == from
                             ? "X"
                             : name_of(path_between(machine.tree, from, column.second).value()));
            }
        }
        RC_ASSERT(nic_paths(read_recording(header + rows)) == nic_paths(machine));
    });
}

TEST(SmiMatrix, DamageIsNamedWithItsLine) {
    const auto refusal = [](const std::string& from, const std::string& to) {
        return error_of([&] { read_recording(replaced(smi_text(), from, to)); });
    };
    EXPECT_THAT(refusal("PHB\tNODE\tSYS\t48", "PHB\nNODE\tSYS\t48"),
                HasSubstr("line 4: the row of GPU2 ends after 7 of 9 columns"));
    EXPECT_THAT(refusal("PXB", "PXQ"), HasSubstr("line 2: the row of GPU0 has 'PXQ' under NIC1"));
    EXPECT_THAT(refusal("\nGPU3", "\n..."), HasSubstr("a column for GPU3 but no row"));
    EXPECT_THAT(refusal("48-71", "48-"), HasSubstr("affinity '48-'"));
    EXPECT_THAT(refusal("\nGPU0", "\n..."), HasSubstr("a part of nvidia-smi's matrix"));
    std::string wide;
    for (int column = 0; column < 300; ++column) wide += fmt::format(" GPU{}", column);
    EXPECT_THAT(error_of([&] { read_recording(wide + "\nGPU0 X SYS"); }),
                HasSubstr("more than 256 columns"));
}

TEST(SmiMatrix, HostPicksOneOfSeveral) {
    const std::string two = smi_text() + replaced(smi_text(), "mlx5_0", "mlx5_7");
    EXPECT_THAT(error_of([&] { read_recording(two); }), HasSubstr("2 matrices"));
    EXPECT_EQ(read_recording(two, "0").nics.at(0).name, "mlx5_0");
    EXPECT_EQ(read_recording(two, "1").nics.at(0).name, "mlx5_7");
}

TEST(SmiMatrix, WhatNeedsRealAddressesRefusesAlsoAfterACapture) {
    const std::string snapshot = run_clean({}, {"capture", "-i", "-"}, smi_text()).out;
    for (const std::string& input : {smi_text(), snapshot}) {
        expect_refused({"export", "nccl", "-i", "-"}, "needs real PCI addresses", input);
        const Outcome variables = run_clean({}, {"export", "env", "--gpu", "1", "-i", "-"}, input);
        EXPECT_THAT(variables.out, HasSubstr("UCX_NET_DEVICES=mlx5_0:1"));
        EXPECT_THAT(variables.err, HasSubstr("made up"));
    }
}

}  // namespace
}  // namespace ft::test
