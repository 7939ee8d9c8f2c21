// A bug report as a whole: the matrix with the reports on its ports, and the damage of pasting.
#include <array>
#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/export_fixtures.hpp"
#include "test/support/property.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/input.hpp"

namespace ft::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string two_gpus =
    "\tGPU0\tGPU1\tNIC0\tNIC1\tNIC2\tNIC3\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n"
    "GPU0\t X \tNV18\tPIX\tPIX\tPIX\tNODE\t0-15\t0\t\tN/A\n"
    "GPU1\tNV18\t X \tNODE\tNODE\tNODE\tPIX\t0-15\t0\t\tN/A\n"
    "NIC Legend:\n  NIC0: mlx5_0\n  NIC1: mlx5_1\n  NIC2: mlx5_2\n  NIC3: mlx5_3\n";

struct PastedPort {
    std::string name;
    bool is_up = true;
    unsigned gbps = 400;
    std::string layer = "InfiniBand";
};

const std::vector<PastedPort> four_ports{
    {"mlx5_0", false, 10}, {"mlx5_1"}, {"mlx5_2", true, 100, "Ethernet"}, {"mlx5_3"}};

std::string as_ibstat(const PastedPort& port) {
    return fmt::format(
        "CA '{}'\n\tCA type: MT4129\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: {}\n"
        "\t\tPhysical state: {}\n\t\tRate: {}\n\t\tPort GUID: 0x01\n\t\tLink layer: {}\n",
        port.name, port.is_up ? "Active" : "Down", port.is_up ? "LinkUp" : "Polling", port.gbps,
        port.layer);
}

std::string as_ibstatus(const PastedPort& port) {
    return fmt::format(
        "Infiniband device '{}' port 1 status:\n\tbase lid:\t 0x0\n\tstate:\t\t {}\n"
        "\tphys state:\t 5: LinkUp\n\trate:\t\t {} Gb/sec (4X NDR)\n\tlink_layer:\t {}\n\n",
        port.name, port.is_up ? "4: ACTIVE" : "1: DOWN", port.gbps, port.layer);
}

std::string as_devinfo(const PastedPort& port) {
    return fmt::format(
        "hca_id:\t{}\n\ttransport:\t\t\tInfiniBand (0)\n\tvendor_id:\t\t\t0x02c9\n"
        "\tvendor_part_id:\t\t\t4129\n\t\tport:\t1\n\t\t\tstate:\t\t\t{}\n\t\t\tlink_layer:\t\t{}\n"
        "\t\t\tactive_width:\t\t4X (2)\n\t\t\tactive_speed:\t\t{:.1f} Gbps (128)\n"
        "\t\t\tphys_state:\t\tLINK_UP (5)\n\n",
        port.name, port.is_up ? "PORT_ACTIVE (4)" : "PORT_DOWN (1)", port.layer, port.gbps / 4.0);
}

std::string listed(std::string (*command)(const PastedPort&)) {
    std::string text;
    for (const PastedPort& port : four_ports) text += command(port);
    return text;
}

/// "mlx5_0:1 up 400 infiniband".
Names port_facts(const std::string& text, const std::string& host = "") {
    Names facts;
    for (const Nic& nic : read_recording(text, host).nics) {
        constexpr std::array states{"?", "up", "down", "init"};
        facts.push_back(fmt::format(
            "{}:{} {} {} {}", nic.name, nic.port, states.at(static_cast<std::size_t>(nic.state)),
            nic.line_rate ? nic.line_rate->gbps_text() : "?", name_of(nic.network)));
    }
    return facts;
}

Names rails_in(const std::string& text) { return shares(make_plan(read_recording(text), {})); }

TEST(Paste, EachCommandGivesStatesRatesAndLinkLayers) {
    for (const std::string& ports : {listed(as_ibstat), listed(as_ibstatus), listed(as_devinfo),
                                     listed(as_devinfo) + listed(as_ibstat)}) {
        for (const std::string& text : {two_gpus + ports, ports + two_gpus}) {
            EXPECT_THAT(port_facts(text),
                        ElementsAre("mlx5_0:1 down 10 infiniband", "mlx5_1:1 up 400 infiniband",
                                    "mlx5_2:1 up 100 roce", "mlx5_3:1 up 400 infiniband"));
            EXPECT_THAT(rails_in(text), ElementsAre("mlx5_1", "mlx5_3"));
            EXPECT_THAT(read_recording(text).warnings, ElementsAre(HasSubstr("made up")));
        }
    }
    const Machine machine = read_recording(two_gpus + listed(as_ibstat));
    EXPECT_EQ(machine.tree[machine.nics[0].node].identity.device, 0x1021);
}

TEST(Paste, AnInterfaceThatIsDownTellsOnlyOfEthernet) {
    const std::string text =
        two_gpus +
        "mlx5_0 port 1 ==> ibp26s0 (Down)\nmlx5_1  port  1  ==>  ens1np0  (Down)\n"
        "0000:03:00.0 mlx5_2 (MT4129 - MCX7) One port card fw 28.1.2 port 1 (DOWN  ) ==> ib2 "
        "(Down)\n"
        "mlx5_3 port 1 ==> ib3 (Up)\nmlx5_3 port 1 ==> ib3.8001 (Down)\n";
    EXPECT_THAT(port_facts(text),
                ElementsAre("mlx5_0:1 ? ? infiniband", "mlx5_1:1 down ? roce",
                            "mlx5_2:1 down ? infiniband", "mlx5_3:1 up ? infiniband"));
    EXPECT_EQ(read_recording(text).nics[3].netdev, "ib3");
    EXPECT_THAT(port_facts(text + as_ibstat({"mlx5_0"})), Contains("mlx5_0:1 up 400 infiniband"));
}

TEST(Paste, SeveralPortsBondsAndThinnedOutputAreRead) {
    EXPECT_THAT(
        port_facts("GPU0 mlx4_0 mlx5_bond_0 mlx5_0 CPU Affinity\nGPU0 X PIX PIX PIX 0-3\n"
                   "CA 'mlx4_0'\nPort 1:\nState: Initializing\nRate: 40 (FDR10)\nLink layer: IB\n"
                   "Port 2:\nState: Active\nRate: 2.5\nLink layer: Ethernet\n"
                   "CA: 'mlx5_bond_0'\nPort 1:\nState: Active\nRate: 200\nEffective speed: 400\n"
                   "CA 'mlx5_0'\nState: Down\n"),
        ElementsAre("mlx4_0:1 init 40 infiniband", "mlx4_0:2 up 2.5 roce",
                    "mlx5_bond_0:1 up 400 roce", "mlx5_0:1 down ? infiniband"));
}

TEST(Paste, AReportOnSomeOfTheNicsOustsNoneOfTheirTwins) {
    for (const char* const layer : {"InfiniBand", "Ethernet"}) {
        for (unsigned subset = 1; subset < 15; ++subset) {
            std::string text = two_gpus;
            for (unsigned nic = 0; nic < 4; ++nic) {
                if ((subset >> nic & 1U) != 0)
                    text += as_ibstat({fmt::format("mlx5_{}", nic), true, 400, layer});
            }
            EXPECT_EQ(rails_in(text), rails_in(two_gpus)) << text;
            EXPECT_THAT(read_recording(text).warnings, Contains(HasSubstr("lacks the state")));
        }
    }
}

TEST(Paste, WhatIsOfAnotherHostOrPortIsNotTaken) {
    const auto warnings = [](const std::string& text, const std::string& host = "") {
        return read_recording(text, host).warnings;
    };
    const std::string up = as_ibstat({"mlx5_0"});
    const std::string down = as_ibstat({"mlx5_0", false});
    EXPECT_EQ(port_facts(two_gpus + up + down)[0], "mlx5_0:1 ? 400 infiniband");
    EXPECT_THAT(warnings(two_gpus + up + down),
                Contains(HasSubstr("lines 9 and 18 differ on the state of mlx5_0")));
    EXPECT_THAT(warnings(two_gpus + as_ibstat({"mlx5_9"})),
                Contains(HasSubstr("on mlx5_9, which")));
    for (const char* const from : {"Port 1", "State"}) {
        const std::string headless = two_gpus + up + down.substr(down.find(from));
        EXPECT_EQ(port_facts(headless)[0], "mlx5_0:1 up 400 infiniband");
        EXPECT_THAT(warnings(headless), Contains(HasSubstr("heading is missing")));
    }
    for (const std::string& text :
         {join({two_gpus, up, two_gpus, down}, ""), join({up, two_gpus, down, two_gpus}, "")}) {
        EXPECT_THAT(port_facts(text, "0")[0], HasSubstr("up"));
        EXPECT_THAT(port_facts(text, "1")[0], HasSubstr("down"));
    }
    EXPECT_EQ(port_facts(two_gpus + two_gpus + down, "1")[0], "mlx5_0:1 ? ? infiniband");
    EXPECT_THAT(warnings(two_gpus + two_gpus + down, "1"), Contains(HasSubstr("whose ports")));
}

TEST(Paste, TheEndOfTheHeaderInTheLegendIsNoName) {
    for (const char* const spilt : {"\tNIC41\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m",
                                    "MA ID", "ID", "A", "IX PIX X", "NIC41", ""}) {
        const Machine machine = read_recording(replaced(two_gpus, "mlx5_1", spilt));
        EXPECT_EQ(machine.nics[1].name, "") << spilt;
        EXPECT_EQ(machine.nics[2].name, "mlx5_2");
        EXPECT_THAT(machine.warnings, Contains(HasSubstr("in place of a name for NIC1")));
    }
    EXPECT_EQ(read_recording(replaced(two_gpus, "mlx5_1", "storage")).nics[1].name, "storage");
}

/// Puts `to` in place of one of the occurrences of `from`.
std::string replaced_once(std::string text, const std::string& from, const std::string& to) {
    std::vector<std::size_t> places;
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + 1))
        places.push_back(at);
    return text.replace(places.at(pick(0, static_cast<unsigned>(places.size() - 1))), from.size(),
                        to);
}

std::string with_prefix(const std::string& text, const std::string& prefix) {
    return prefix + replaced(text, "\n", "\n" + prefix);
}

struct Damage {
    std::string (*apply)(const std::string& matrix);
    const char* cause =
        nullptr;  ///< A pattern for what is said if the result is not the clean one.
};

const std::vector<Damage> damage_to_the_matrix{
    {[](const std::string& text) { return text; }},
    {[](const std::string& text) { return replaced_once(text, "\t", ""); }, "ran together"},
    {[](const std::string& text) { return replaced(text, "\tSYS", "SYS"); }},
    {[](const std::string& text) { return replaced(text, "\tNIC", "NIC"); }},
    {[](const std::string& text) { return replaced_once(text, "\t", "\n"); },
     "wrapped|cut|header|no row|row of NIC. is missing"},
    {[](const std::string& text) {
         const unsigned width = pick(12, 70);
         std::string narrow;
         for (const std::string& line : split(text, '\n')) narrow += line.substr(0, width) + "\n";
         return narrow;
     },
     "cut|row of GPU. has"},
    {[](const std::string& text) {
         return replaced_once(text, "\n", "\nNIC0: management, NIC1: x1\n");
     },
     "first row"},
    {[](const std::string& text) {
        return replaced_once(text, "\n  ", "\nI swapped NIC0: mlx5_1 and NIC1: mlx5_0\n");
    }},
    {[](const std::string& text) {
        return replaced(text, "Legend:\n\n  X", "NIC0: mlx5_7\nLegend:\nX");
    }},
    {[](const std::string& text) { return replaced_once(text, ": mlx5_", ": GPU NUMA ID\n"); },
     "legend is damaged"},
};

/// Makes each of the replacements that has an occurrence.
std::string rewritten(std::string text, const std::vector<std::array<std::string, 2>>& changes) {
    for (const auto& [from, to] : changes) {
        if (text.find(from) != std::string::npos) text = replaced(text, from, to);
    }
    return text;
}

const std::vector<std::string (*)(const std::string&)> ways_of_pasting{
    [](const std::string& text) { return text; },
    [](const std::string& text) {
        return rewritten(text, {{"_", "\\_"}, {"#", "\\#"}, {"\n", "\\\n"}});
    },
    [](const std::string& text) { return with_prefix(text, pick(0, 1) == 0 ? ">" : "> > "); },
    [](const std::string& text) { return with_prefix(text, "Jan 02 10:11:12 node1 job[7]: "); },
    [](const std::string& text) { return fmt::format("\"{}\"", trim(text)); },
    [](const std::string& text) { return fmt::format("<pre><code>{}</code></pre>", trim(text)); },
    [](const std::string& text) {
        return rewritten(text, {{"mlx5_3", "**mlx5_3**"}, {"PIX", "<b>PIX</b>"}});
    },
    [](const std::string& text) {
        return rewritten(text, {{"\t", "&nbsp;"}, {"'", "&#39;"}, {"\n", "<br>"}});
    },
    [](const std::string& text) {
        return rewritten(text, {{"\t", "\\t"}, {"\n", "\\n"}});
    },
    [](const std::string& text) {
        return rewritten(text, {{"'", "\xe2\x80\x99"}, {"\n", "\r\n"}});
    },
};

TEST(Paste, DamageGivesTheCleanResultOrIsNamed) {
    const std::string matrix =
        replaced(replaced(read_file(data_path("smi-matrix.txt")), "\x1b[4m", ""), "\x1b[0m", "");
    const auto any_of = [](const auto& list) {
        return list[pick(0, static_cast<unsigned>(list.size() - 1))];
    };
    const std::array reports{listed(as_ibstat), listed(as_ibstatus), listed(as_devinfo)};
    std::map<std::string, std::string> clean;
    for (const std::string& ports : reports)
        clean[ports] = write_snapshot(read_recording(matrix + ports));
    for_all(
        [&] {
            const std::string ports = any_of(reports);
            const Damage damage = any_of(damage_to_the_matrix);
            const std::string text = any_of(ways_of_pasting)(damage.apply(matrix) + ports);
            RC_LOG() << text;
            std::string said;
            try {
                const Machine machine = read_recording(text);
                if (write_snapshot(machine) == clean[ports]) return;
                said = join(machine.warnings, "\n");
            } catch (const Error& error) {
                said = error.what();
            }
            RC_LOG() << said;
            RC_ASSERT(damage.cause != nullptr);
            RC_ASSERT(testing::Value(said, testing::ContainsRegex(damage.cause)));
        },
        150);
}

}  // namespace
}  // namespace ft::test
