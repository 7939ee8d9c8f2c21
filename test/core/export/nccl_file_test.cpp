#include "core/export/nccl_file.hpp"

#include <set>

#include "core/export/formats.hpp"
#include "test/support/export_fixtures.hpp"
#include "test/support/property.hpp"
#include "topo/formats/nccl.hpp"
#include "topo/formats/overlay.hpp"
#include "topo/formats/xml.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

NcclFile file_for(const Machine& machine, Dialect dialect = Dialect::nccl) {
    return nccl_file(machine, make_plan(machine, {}), dialect);
}

Machine read_back(const std::string& xml) { return read_nccl(XmlFile(xml).root()); }

/// What NCCL's hand-written parser asks beyond well-formed XML.
void expect_parsable(const std::string& xml) {
    EXPECT_TRUE(xml.starts_with("<system version=\""));
    EXPECT_TRUE(is_plain_text(xml));
    const XmlFile file(xml);
    std::set<std::string> addresses;
    for (const pugi::xpath_node& found : file.root().select_nodes("//pci")) {
        EXPECT_TRUE(addresses.insert(found.node().attribute("busid").value()).second);
        EXPECT_FALSE(found.node().attribute("class").empty());
    }
    EXPECT_TRUE(file.root().select_nodes("//net | //gpu | //*[count(@*) > 8]").empty());
    for (const std::string& piece : split(xml, '"')) EXPECT_LE(piece.size(), 253U);
}

void grow(TestMachine::Place place, unsigned depth) {
    place.gpus(pick(0, 2));
    for (unsigned cards = pick(0, 2); cards > 0; --cards) {
        place.nics({.gbps = 100 * pick(0, 4),
                    .network = pick(0, 3) == 0 ? Network::roce : Network::infiniband,
                    .ports = pick(1, 2),
                    .link_gbps = 252 * pick(0, 2),
                    .state = pick(0, 5) == 0 ? PortState::down : PortState::up});
    }
    if (depth == 0) return;
    for (unsigned more = pick(0, 2); more > 0; --more) grow(place.pci_switch(252), depth - 1);
}

TEST(NcclFile, ReadBackItGivesTheSameGroupsWithinNumaNodes) {
    std::size_t compared = 0;
    for_all([&] {
        TestMachine box;
        auto package = box.package();
        for (unsigned numa = pick(1, 3); numa > 0; --numa) {
            auto node = (pick(0, 1) == 0 ? package : box.root()).numa(numa);
            for (unsigned more = pick(0, 2); more > 0; --more) grow(node.host_bridge(), pick(0, 2));
        }
        if (pick(0, 3) == 0) grow(box.root().host_bridge(), 0);
        Machine machine = box.machine();
        for (NodeId node = 0; node < machine.tree.size(); ++node) {
            if (const auto link = machine.tree[node].link)
                machine.tree.set_link(node, *Bandwidth::pcie(link == gbps(252) ? 16 : 32, 16));
        }
        // The file lacks the NICs that are down. They count in the guess at side NICs, which naming
        // all NICs turns off, and they break ties between equally even plans.
        const Filters all{.include = NicPatterns("*")};
        const Plan plan = make_plan(machine, all);
        const std::string xml = nccl_file(machine, plan, Dialect::rccl).xml;
        expect_parsable(xml);
        const Plan again = make_plan(read_back(xml), all);
        // Whether a slow NIC is worth using depends on the packages, which the file lacks.
        RC_PRE(std::ranges::count(plan.nics, Verdict::slow, &NicUse::verdict) +
                   std::ranges::count(again.nics, Verdict::slow, &NicUse::verdict) ==
               0);
        RC_ASSERT(usable(again) == usable(plan));
        RC_ASSERT(again.accelerators.size() == plan.accelerators.size());
        const Plan afresh = make_plan(machine, {.include = NicPatterns(usable(plan), ' ')});
        for (const Group& group : plan.groups) {
            if (machine.tree[group.home].kind < NodeKind::numa) continue;
            for (const AcceleratorId id : group.accelerators) {
                RC_ASSERT(names(again, again.accelerators[id].rails) ==
                          names(afresh, afresh.accelerators[id].rails));
                RC_ASSERT(names(again, again.closest(id)) == names(plan, group.closest));
                ++compared;
            }
        }
    });
    EXPECT_GT(compared, 500U);
}

TEST(NcclFile, AHostBridgeBecomesASwitchOnlyWhereAGroupNeedsIt) {
    TestMachine box;
    auto numa = box.numa(0);
    numa.host_bridge().gpus(1).nics({.count = 3, .link_gbps = 504});
    EXPECT_THAT(file_for(box.machine()).xml, Not(HasSubstr("0x060400")));
    numa.host_bridge().gpus(1);
    EXPECT_THAT(
        file_for(box.machine()).xml,
        HasSubstr(
            R"("ffff:ff:01.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="48")"));
}

TEST(NcclFile, RcclGetsItsVersionAndAnAddressForEachPartition) {
    TestMachine box;
    MachineBuilder& builder = box.builder();
    const NodeId bridge = box.numa(0).pci_switch().nics(1).node();
    builder.accelerator(builder.function(bridge, {0, 0x40, 0, 0}, {0x1002, 0x74a1, 0x1200}, {}))
        .partitions = 4;
    ASSERT_EQ(dialect_for(box.machine()), Dialect::rccl);
    const std::string xml = file_for(box.machine(), Dialect::rccl).xml;
    EXPECT_TRUE(xml.starts_with("<system version=\"2\">"));
    EXPECT_THAT(xml, HasSubstr("0000:40:00.3"));
    EXPECT_EQ(outline(read_back(xml)), outline(box.machine()));

    box.numa(0).gpus(1);
    EXPECT_EQ(dialect_for(box.machine()), Dialect::nccl);
    EXPECT_TRUE(file_for(box.machine()).xml.starts_with("<system version=\"1\">"));
}

TEST(NcclFile, AnIdleGpusLinkIsLeftForNcclToAsk) {
    for (const double rate : {2.5, 16.0}) {
        MachineBuilder builder;
        builder.accelerator(builder.function(builder.numa_node(0), {0, 2, 0, 0},
                                             {0x10de, 0x2330, 0x0302}, Bandwidth::pcie(rate, 16)));
        EXPECT_EQ(file_for(builder.build()).xml.find("link_speed") != std::string::npos, rate > 5);
    }
}

TEST(NcclFile, AFlatMachineGetsWhatItsOverlaySays) {
    TestMachine box;
    box.root().host_bridge().gpus(2).nics(2);
    EXPECT_THAT(file_for(box.machine()).warnings, ElementsAre(HasSubstr("--overlay")));
    EXPECT_THAT(file_for(box.machine()).xml, HasSubstr("<cpu numaid=\"-1\">"));

    const auto file = file_for(apply_overlay(box.machine(), R"(<system>
        <cpu numaid="0"><pci busid="ffff:ff:01.0">
            <pci busid="0000:02:00.0"/><pci busid="0000:05:00.0"/></pci></cpu>
        <cpu numaid="1"><pci busid="ffff:ff:01.0">
            <pci busid="0000:03:00.0"/><pci busid="0000:04:00.0"/></pci></cpu></system>)"));
    expect_parsable(file.xml);
    EXPECT_THAT(file.warnings, testing::IsEmpty());
    EXPECT_THAT(shares(make_plan(read_back(file.xml), {})), ElementsAre("n1", "n0"));
    EXPECT_THAT(shares(make_plan(apply_overlay(box.machine(), file.xml), {})),
                ElementsAre("n1", "n0"));
}

/// What NCCL takes each EFA's link to carry, in GB/s: 0.09375 for each lane and GT/s.
std::set<double> efa_links(const std::string& xml) {
    std::set<double> rates;
    const XmlFile file(xml);
    for (const pugi::xpath_node& found : file.root().select_nodes("//pci[fabtopo_net]")) {
        rates.insert(0.09375 * found.node().attribute("link_speed").as_double() *
                     found.node().attribute("link_width").as_double());
    }
    return rates;
}

TEST(NcclFile, AnEfasLinkHoldsAllThatThePluginJoinsWithIt) {
    struct Case {
        unsigned gpus, gpu_link, efas, efa_link;
        double expected;
    };
    for (const Case& next : std::vector<Case>{{1, 504, 4, 126, 48},
                                              {2, 504, 4, 252, 48},
                                              {1, 504, 3, 126, 48},
                                              {2, 504, 3, 126, 24},
                                              {1, 252, 4, 126, 24},  // the GPU's link is the limit
                                              {1, 32, 4, 126, 48},   // an idle one is not
                                              {1, 504, 2, 0, 24},
                                              {2, 504, 2, 126, 12},
                                              {2, 504, 1, 126, 12}}) {
        TestMachine box;
        box.numa(0)
            .pci_switch()
            .gpus(next.gpus, next.gpu_link)
            .nics({.count = next.efas, .network = Network::efa, .link_gbps = next.efa_link});
        EXPECT_THAT(efa_links(file_for(box.machine()).xml), ElementsAre(next.expected))
            << next.gpus << " GPUs and " << next.efas << " EFAs";
    }
    TestMachine box;
    box.numa(0).pci_switch().gpus(1, 504).nics({.count = 4, .link_gbps = 126});
    EXPECT_THAT(efa_links(file_for(box.machine()).xml), ElementsAre(12)) << "InfiniBand";
}

TEST(NcclFile, AnExcludedEfaIsWidenedTooAndARateSurvivesTheWidening) {
    TestMachine box;
    box.numa(0).pci_switch().gpus(1, 504).nics(
        {.count = 4, .gbps = 0, .network = Network::efa, .link_gbps = 126});
    const Machine machine = box.machine();
    const Plan plan = make_plan(machine, {.exclude = NicPatterns("n0,n1,n2")});
    const std::string xml = nccl_file(machine, plan, Dialect::nccl).xml;
    EXPECT_THAT(xml, HasSubstr("\"n0\""));
    EXPECT_THAT(efa_links(xml), ElementsAre(48));
    EXPECT_EQ(make_plan(read_back(xml), {}).nics.at(3).bandwidth, gbps(126));
}

TEST(NcclFile, AFlatMachineOnEfaKeepsThePluginsOwnFile) {
    TestMachine box;
    box.root().host_bridge().gpus(2).nics({.network = Network::efa});
    EXPECT_THAT(error_of([&] { file_for(box.machine()); }),
                HasSubstr("leave NCCL_TOPO_FILE unset"));
}

TEST(NcclFile, AMachinePastTheParsersLimitIsRefused) {
    TestMachine box;
    box.numa(0).gpus(1).nics(100);
    EXPECT_THAT(file_for(box.machine()).warnings, ElementsAre(HasSubstr("may need more")));
    box.numa(0).nics(152);
    EXPECT_EQ(error_of([&] { file_for(box.machine()); }), "no error");
    box.numa(0).nics(1);
    EXPECT_THAT(error_of([&] { file_for(box.machine()); }), HasSubstr("NCCL reads at most 255"));
    EXPECT_EQ(error_of([&] { file_for(box.machine(), Dialect::rccl); }), "no error");
    box.numa(0).nics(259);
    EXPECT_THAT(error_of([&] { file_for(box.machine(), Dialect::rccl); }), HasSubstr("512 in one"));
}

TEST(NcclFile, AFaultAtTheTimeOfTheExportDoesNotLastInTheFile) {
    TestMachine box;
    auto numa = box.numa(0);
    for (int count = 0; count < 4; ++count)
        numa.host_bridge().gpus(1, 504).nics({.gbps = 400, .link_gbps = 504, .device = 0x1021});
    Machine machine = box.machine();
    const std::string healthy = export_nccl(topology_of(machine), {}).text;
    machine.nics[1].state = PortState::down;
    for (const NicId id : {0U, 2U, 3U}) machine.nics[id].state = PortState::up;
    const std::string after_loss = export_nccl(topology_of(machine), {}).text;
    EXPECT_EQ(replaced(after_loss, " down=\"1\"", ""), healthy);
    EXPECT_EQ(usable(make_plan(read_back(after_loss), {})), "n0 n2 n3");

    machine.tree.set_link(machine.nics[2].node, gbps(252).value());
    const XmlFile file(export_nccl(topology_of(machine), {}).text);
    const pugi::xml_node narrow = file.root().select_node("//pci[fabtopo_net/@name='n2']").node();
    EXPECT_TRUE(narrow.attribute("link_speed").empty() && narrow.attribute("link_width").empty());
    EXPECT_EQ(narrow.parent().attribute("link_width").as_int(), 32);
}

TEST(NcclFile, AnEmptyMachineStillReadsBack) {
    EXPECT_TRUE(read_back(file_for(TestMachine().machine()).xml).nics.empty());
}

TEST(NcclFile, NamesStayText) {
    for (const auto& [name, expected] :
         {std::pair(markup, markup), {escapes, printable(escapes)}, {std::string(43, '"'), ""}}) {
        const std::string xml = file_for(read_back(machine_with_nic_named(name))).xml;
        expect_parsable(xml);
        EXPECT_EQ(read_back(xml).nics.at(0).name, expected);
    }
}

}  // namespace
}  // namespace ft::test
