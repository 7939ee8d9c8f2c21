#include <filesystem>
#include <set>

#include "core/export/picture.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/xml.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The fill of the box whose label has `text`.
std::string fill_of(const std::string& graph, const std::string& text) {
    for (const std::string& line : split(graph, '\n')) {
        if (line.find(text) == std::string::npos) continue;
        const std::string key = "fillcolor=\"";
        const std::size_t start = line.find(key);
        return start == std::string::npos ? "white"
                                          : split(line.substr(start + key.size()), '"').front();
    }
    return "no box has " + text;
}

TEST(Draw, EachAcceleratorSharesItsColourWithItsRails) {
    const std::string graph = run_clean({}, {"draw", "--sample", "mixed"}).out;
    std::set<std::string> colours;
    for (int id = 0; id < 5; ++id) colours.insert(fill_of(graph, fmt::format("\"#{} ", id)));
    EXPECT_EQ(colours.size(), 5U);
    EXPECT_EQ(fill_of(graph, "mlx5_0"), fill_of(graph, "0000:13:00.0"));
    EXPECT_EQ(fill_of(graph, "mlx5_1"), fill_of(graph, "0000:14:00.0"));
    EXPECT_EQ(split(fill_of(graph, "mlx5_2"), ':'),
              (Names{fill_of(graph, "0000:93:00.0"), fill_of(graph, "0000:94:00.0"),
                     fill_of(graph, "0000:b1:00.0")}));
    EXPECT_EQ(fill_of(graph, "mlx5_3\\nits port is down"), "#e4e4e4");
    for (const char* const text : {"NUMA node 1", "switch\\n0000:91:00.0", "\"252 Gb/s\""})
        EXPECT_THAT(graph, HasSubstr(text));
}

TEST(Draw, LikeNicsShareABoxAndAChainShowsItsNarrowestLink) {
    TestMachine box;
    box.numa(0).nics(3).pci_switch(63).pci_switch(504).nics({.link_gbps = 252});
    box.numa(1);
    const std::string graph = picture(topology_of(box.machine()), {}, false);
    EXPECT_THAT(graph, HasSubstr("\"n0 n1 n2\\n3 x 100 Gb/s InfiniBand\""));
    EXPECT_THAT(graph, HasSubstr("\"63 Gb/s\""));
    EXPECT_THAT(graph, HasSubstr("No devices on NUMA node\\n1"));
    EXPECT_THAT(graph, Not(HasSubstr("switch")));
    const std::string detail = picture(topology_of(box.machine()), {}, true);
    EXPECT_THAT(detail, HasSubstr("\"n1 0000:03:00.0"));
    EXPECT_THAT(detail, HasSubstr("switch"));
}

TEST(Draw, LinksBetweenAcceleratorsAreWrittenInTheirBoxes) {
    TestMachine box;
    box.root().gpus(4);
    Machine machine = box.machine();
    const PciAddress first = machine.accelerators[0].pci;
    for (const AcceleratorId peer : {1U, 2U, 3U})
        machine.interconnect->links.push_back(
            {first, machine.accelerators[peer].pci, LinkKind::xgmi});
    machine.interconnect->links.push_back({first, {}, LinkKind::nvlink, 18});
    const std::string graph = picture(topology_of(machine), {}, false);
    EXPECT_THAT(graph, HasSubstr("NVLink x18 to switches\\nxGMI to #1-3\""));
    EXPECT_THAT(graph, HasSubstr("NUMA node unknown"));
}

/// The statement of the box whose label has `text`.
std::string box_with(const std::string& graph, const std::string& text) {
    for (const std::string& line : split(graph, '\n')) {
        if (line.find(text) != std::string::npos) return line;
    }
    return "no box has " + text;
}

TEST(Draw, ADataDirectFunctionHangsOnItsGpusSwitchWithItsOwnLink) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(1);
    box.numa(0).nics({.link_gbps = 16});
    Machine machine = box.machine();
    machine.nics[0].data_direct =
        machine.tree.add({.kind = NodeKind::function,
                          .parent = machine.tree[machine.accelerators[0].node].parent,
                          .address = PciAddress::parse("0009:03:00.0"),
                          .link = Bandwidth::mbps(968'000)});
    const std::string graph = picture(topology_of(machine), {}, false);
    const auto name_of_box = [&](const char* text) { return split(box_with(graph, text), ' ')[0]; };
    const char* const function = "data direct\\nof n0\\n0009:03:00.0";
    EXPECT_THAT(graph, HasSubstr(fmt::format("{} -- {} [label=\"968 Gb/s\"]",
                                             name_of_box("\"switch"), name_of_box(function))));
    EXPECT_EQ(fill_of(graph, function), fill_of(graph, "\"#0 "));
    EXPECT_THAT(box_with(graph, "\"n0"), HasSubstr("with data direct"));
}

TEST(Draw, EachWarningAndProblemIsMarkedOnItsSubject) {
    using doctor::Status;
    TestMachine box;
    box.numa(0).pci_switch().pci_switch().gpus(1).nics(3);
    const Topology topology = topology_of(box.machine());
    const Tree& tree = topology.machine.tree;
    const NodeId inner = *tree.enclosing(topology.machine.nics[0].node, NodeKind::pci_switch);
    const PciAddress outer =
        *tree[*tree.enclosing(tree[inner].parent, NodeKind::pci_switch)].address;
    const std::vector<doctor::Finding> findings{
        {"port", doctor::nic_device(topology, 1), {Status::problem}},
        {"acs", doctor::nic_device(topology, 1), {Status::warning}},
        {"ats", doctor::nic_device(topology, 2), {Status::unknown}},
        {"links", doctor::accelerator_device(topology, 0), {Status::warning}},
        {"pcie-link", {"a switch", outer}, {Status::problem}},
        {"memlock", {"host"}, {Status::problem}},
        {"dropped", {"10000:01:00.0", PciAddress::parse("10000:01:00.0")}, {Status::warning}}};
    const std::string graph = picture(topology, findings, false);
    const auto red = HasSubstr("color=\"#d00000\"");
    EXPECT_THAT(box_with(graph, "\"n1"),
                testing::AllOf(red, HasSubstr("problem: port\\nwarning: acs")));
    EXPECT_THAT(box_with(graph, "\"n0 n2"), testing::AllOf(Not(red), HasSubstr("2 x 100")));
    EXPECT_THAT(box_with(graph, "\"#0"), testing::AllOf(Not(red), HasSubstr("warning: links")));
    EXPECT_THAT(box_with(graph, outer.text()), HasSubstr("problem: pcie-link"));
    EXPECT_THAT(box_with(graph, "Also found"),
                testing::AllOf(red, HasSubstr("memlock"), HasSubstr("dropped")));
    EXPECT_THAT(graph, Not(HasSubstr("ats")));
    EXPECT_THAT(box_with(run_clean({}, {"draw", "--sample", "mixed"}).out, "\"mlx5_3"),
                HasSubstr(": port"));
}

TEST(Draw, TheFilesEndingChoosesTheFormat) {
    Scratch folder;
    const std::string old = folder.write("x.docx", "old");
    expect_refused({"draw", "--sample", "mixed", "-o", old}, "end the name in .svg, .png");
    EXPECT_EQ(read_file(old), "old");
    expect_refused({"draw", "--sample", "mixed", "--svg", "-o", folder.path() / "x.png"},
                   "--svg does not fit");
    const auto written = [&](const char* name) {
        const std::string file = folder.path() / name;
        EXPECT_EQ(run_clean({}, {"draw", "--sample", "mixed", "-o", file}).status, 0);
        return read_file(file);
    };
    EXPECT_THAT(written("x.gv"), testing::StartsWith("graph fabtopo"));
    if (!has_program("dot")) GTEST_SKIP() << "no Graphviz";
    EXPECT_THAT(written("x.PNG"), testing::StartsWith("\x89PNG"));
    EXPECT_THAT(written("x.pdf"), testing::StartsWith("%PDF"));
}

TEST(Draw, RealDotShowsNamesAsText) {
    if (!has_program("dot")) GTEST_SKIP() << "no Graphviz";
    for (const std::string& name : {markup, escapes, std::string("ends\\")}) {
        const Outcome outcome =
            run_clean({}, {"draw", "--svg", "-i", "-"}, machine_with_nic_named(name));
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        const XmlFile svg(outcome.out);
        Names texts;
        for (const pugi::xpath_node& text : svg.root().select_nodes("//text"))
            texts.emplace_back(text.node().child_value());
        EXPECT_THAT(texts, testing::Contains(printable(name)));
    }
}

TEST(Draw, AMissingOrFailingDotIsReported) {
    Scratch folder;
    const Names path{"PATH=" + folder.path().string()};
    const Names command{"draw", "--svg", "--sample", "mixed"};
    EXPECT_THAT(run_clean(path, command).err, HasSubstr("install Graphviz"));
    std::filesystem::permissions(folder.write("dot", "#!/bin/sh\necho part\nexit 1\n"),
                                 std::filesystem::perms::owner_all);
    EXPECT_THAT(run_clean(path, command).err, HasSubstr("dot failed"));
    EXPECT_EQ(run_clean(path, command).status, 2);
    const std::string file = folder.write("old.svg", "old");
    EXPECT_EQ(run_clean(path, {"draw", "--svg", "--sample", "mixed", "-o", file}).status, 2);
    EXPECT_THAT(run_clean(path, {"draw", "--sample", "mixed", "-o", file}).err,
                HasSubstr("dot failed"));
    EXPECT_EQ(run_program({"cat", file}).out, "old");
    expect_refused({"draw", "--json"}, "draw has no JSON");
}

}  // namespace
}  // namespace ft::test
