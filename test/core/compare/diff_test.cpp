#include <functional>

#include <nlohmann/json.hpp>

#include "core/compare/differences.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

/// A switch at 02:00.0 with GPUs at 03 and 04, and n0 and n1 at 05 and 06.
Machine pair_on_a_switch() {
    TestMachine box;
    box.numa(0).pci_switch(504).gpus(2).nics({.count = 2, .link_gbps = 252});
    return box.machine();
}

Names changes(const Machine& before, const std::function<void(Machine&)>& change) {
    Machine after = before;
    change(after);
    Names lines;
    for (const auto& found :
         compare(inventory_of(topology_of(before)), inventory_of(topology_of(after))).differences)
        lines.push_back(
            fmt::format("{} {}: {} > {}", found.subject.id, found.property, found.a, found.b));
    return lines;
}

Names changes(const std::function<void(Machine&)>& change) {
    return changes(pair_on_a_switch(), change);
}

TEST(Diff, ALostNicMovesARail) {
    EXPECT_THAT(changes([](Machine& machine) { machine.nics.pop_back(); }),
                ElementsAre("0000:04:00.0 rails: n1 > n0", "0000:06:00.0 present: yes > no",
                            "0 rails: n0 n1 > n0"));
}

TEST(Diff, APortThatIsDownSaysSo) {
    EXPECT_THAT(changes([](Machine& machine) { machine.nics[0].state = PortState::down; }),
                IsSupersetOf({"0000:05:00.0 state: up > down", "0000:03:00.0 rails: n0 > n1",
                              "0000:05:00.0 usable: yes > no (its port is down)"}));
}

TEST(Diff, EverySlowerLinkIsNamed) {
    EXPECT_THAT(changes([](Machine& machine) {
                    machine.nics[0].line_rate = gbps(50);
                    machine.tree.set_link(machine.nics[1].node, *gbps(126));
                    machine.tree.set_link(
                        *machine.tree.enclosing(machine.nics[1].node, NodeKind::pci_switch),
                        *gbps(252));
                }),
                IsSupersetOf({"0000:05:00.0 speed: 100 Gb/s > 50 Gb/s",
                              "0000:06:00.0 pcie: 252 Gb/s > 126 Gb/s",
                              "0000:02:00.0 pcie: 504 Gb/s > 252 Gb/s"}));
}

TEST(Diff, AcceleratorsAreComparedByAddress) {
    EXPECT_THAT(changes([](Machine& machine) { machine.accelerators[1].partitions = 8; }),
                ElementsAre("0000:04:00.0 partitions: 1 > 8"));
    EXPECT_THAT(changes([](Machine& machine) { machine.accelerators.pop_back(); }),
                Contains("0000:04:00.0 present: yes > no"));
    EXPECT_THAT(changes([](Machine& machine) {
                    machine.tree.move(machine.accelerators[1].node, machine.ensure_numa_node(1));
                }),
                IsSupersetOf({"0000:04:00.0 numa: 0 > 1", "0000:04:00.0 path: PIX > SYS",
                              "1 present: no > yes"}));
}

TEST(Diff, ARenamedNicIsStillTheSameRail) {
    EXPECT_THAT(changes([](Machine& machine) { machine.nics[0].name = "x"; }),
                ElementsAre("0000:05:00.0 name: n0 > x"));
}

TEST(Diff, WhatOneSideDoesNotKnowAndIdleVirtualInterfacesAreNoDifference) {
    EXPECT_THAT(changes([](Machine& machine) {
                    machine.nics[0].name.clear();
                    machine.nics[0].state = PortState::up;
                    for (Nic& nic : machine.nics) nic.line_rate.reset();
                    machine.tree.set_link(machine.accelerators[0].node, *gbps(504));
                    assume_provider_entries(machine.nics.emplace_back(
                                                Nic{.name = "veth1", .backing = Backing::software}),
                                            "veth1");
                }),
                IsEmpty());
}

TEST(Diff, LinksBetweenAcceleratorsAreCompared) {
    Machine before = pair_on_a_switch();
    const PciAddress first = before.accelerators[0].pci;
    const PciAddress second = before.accelerators[1].pci;
    before.interconnect = {{{first, {}, LinkKind::nvlink, 18}, {second, first, LinkKind::xgmi}},
                           {{first, {.state = FabricState::ready}}},
                           {{{first, second}, true}}};
    EXPECT_THAT(changes(before, [](Machine&) {}), IsEmpty());
    EXPECT_THAT(changes(before,
                        [&](Machine& machine) {
                            machine.interconnect->links[0].count = 16;
                            machine.interconnect->links[1].to.reset();
                            machine.interconnect->fabrics[first].state = FabricState::failed;
                            machine.interconnect->peer_access[{first, second}] = false;
                        }),
                ElementsAre("0000:03:00.0 nvlink to switches count: 18 > 16",
                            "0000:03:00.0 fabric: ready > failed",
                            "0000:03:00.0 access to 0000:04:00.0: yes > no",
                            "0000:04:00.0 xgmi to 0000:03:00.0: linked > none",
                            "0000:04:00.0 xgmi to switches: none > linked"));
}

TEST(Diff, HealthFactsAreComparedWhereBothSidesHaveThem) {
    Machine before = pair_on_a_switch();
    const PciAddress port{0, 1, 0, 0};
    const PciAddress nic = before.nics[0].pci.value();
    before.health = Health{.pci = {{port, {.controls = PciControls{0}}},
                                   {nic, {.upstream = port, .iommu = "identity"}}},
                           .peer_memory = {"nvidia_peermem"},
                           .memlock_bytes = Health::unlimited};
    EXPECT_THAT(changes(before,
                        [&](Machine& machine) {
                            machine.health->pci[port].controls->acs = 0x1d;
                            machine.health->pci[nic].iommu = "DMA-FQ";
                            machine.health->peer_memory.clear();
                            machine.health->memlock_bytes = 65536;
                        }),
                ElementsAre(" peer memory: nvidia_peermem > none", " memlock: unlimited > 64 KiB",
                            "0000:05:00.0 iommu: identity > DMA-FQ",
                            "0000:01:00.0 acs: 0000 (redirects nothing) > 001d (redirects requests "
                            "and completions)"));
    EXPECT_THAT(
        changes(before, [&](Machine& machine) { machine.health->pci[port].controls.reset(); }),
        IsEmpty());
    EXPECT_THAT(changes(before, [](Machine& machine) { machine.health.reset(); }), IsEmpty());
}

TEST(Diff, AnIdleGpusLinkIsNoDifferenceWithoutHealthFactsEither) {
    TestMachine box;
    box.numa(0).pci_switch(504).gpus(1, 504).nics(1);
    const auto at = [&](unsigned rate) {
        return changes(box.machine(), [&](Machine& machine) {
            machine.tree.set_link(machine.accelerators[0].node, *gbps(rate));
        });
    };
    EXPECT_THAT(at(32), IsEmpty());
    EXPECT_THAT(at(252), ElementsAre("0000:03:00.0 pcie: 504 Gb/s > 252 Gb/s"));
}

TEST(Diff, NicsWithMadeUpAddressesAreMatchedByName) {
    Machine before = pair_on_a_switch();
    before.made_up_addresses = true;
    EXPECT_THAT(changes(before,
                        [](Machine& machine) {
                            machine.nics.pop_back();
                            machine.nics[0].name = "n1";
                        }),
                testing::AllOf(Contains("n0 present: yes > no"),
                               testing::Not(Contains(HasSubstr("n1 present")))));
}

TEST(Diff, TheCommandExitsOneOnADifference) {
    const std::string file = data_path("server.hwloc2.xml");
    const Outcome same = run_clean({}, {"diff", file, "-"}, read_file(file));
    EXPECT_EQ(same.status, 0);
    EXPECT_THAT(same.out, HasSubstr("No differences"));

    const std::string renamed = replaced(read_file(file), "eno1", "eno2");
    const Outcome text = run_clean({}, {"diff", file, "-"}, renamed);
    EXPECT_EQ(text.status, 1);
    EXPECT_EQ(text.out, "A: " + file +
                            "\nB: -\n\nNIC eno1 (0000:10:03.0)\n  name: eno1 -> eno2\n\n"
                            "Not compared: settings such as acs (only a capture records them)\n\n"
                            "1 difference\n");
    const Outcome data = run_clean({}, {"diff", file, "-i", "-", "--json"}, renamed);
    EXPECT_EQ(data.status, 1);
    EXPECT_EQ(json::parse(data.out), json::parse(R"({"format": 1, "differences": [{"kind": "nic",
        "id": "0000:10:03.0", "property": "name", "a": "eno1", "b": "eno2"}],
        "not_compared": [{"properties": ["settings such as acs"], "reason": "no_health"}]})"));
    EXPECT_THAT(run_clean({}, {"diff", file}).out, HasSubstr("B: this machine"));
}

TEST(Diff, BadInputIsNoDifference) {
    const std::string file = data_path("server.hwloc2.xml");
    expect_refused({"diff"}, "required");
    expect_refused({"diff", file, "missing.xml"}, "missing.xml");
    expect_refused({"diff", file, ""}, "name is empty");
    expect_refused({"diff", "-", "-"}, "only once");
    expect_refused({"diff", file, file, "--sample", "mixed"}, "names a third");
}

}  // namespace
}  // namespace ft::test
