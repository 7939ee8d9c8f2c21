// The map's marks and keys, and the options that change a plan.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Two nodes with a GPU and a NIC each, and a third with neither CPUs nor devices.
class MapCommand : public testing::Test {
protected:
    MapCommand() {
        TestMachine box;
        box.numa(0).host_bridge().pci_switch().gpus(1).nics({.gbps = 400});
        box.numa(1).host_bridge().pci_switch().gpus(1).nics({.gbps = 0, .link_gbps = 252});
        box.numa(7);
        function = box.numa(0).host_bridge().function();
        machine = box.machine();
        machine.numa_nodes[0].cpus = "0-3";
        machine.numa_nodes[1].cpus = "4-7";
        machine.nics[0].verbs_node = "uverbs5";
        for (const char* const uuid : {"GPU-0000000000000001", "GPU-0000000000000002"}) {
            const PciAddress address = machine.accelerators[machine.driver_devices.size()].pci;
            machine.driver_devices.push_back({address, 0, address, uuid});
        }
        machine.driver_devices[0].device_node = "/dev/nvidia3";
    }

    [[nodiscard]] Outcome run(Names arguments) const {
        arguments.insert(arguments.begin(), {"-i", "-"});
        return run_fabtopo(arguments, write_snapshot(machine));
    }

    [[nodiscard]] nlohmann::json run_json(Names arguments) const {
        arguments.emplace_back("--json");
        return nlohmann::json::parse(run(arguments).out);
    }

    Machine machine;
    NodeId function = Tree::root;
};

TEST_F(MapCommand, ItShowsCpusAndMarksButNoEmptyNode) {
    machine.driver_devices[1].accessible = false;
    const std::string text = run({"--pin", "0=n0"}).out;
    EXPECT_THAT(text, HasSubstr("NUMA node 1, CPUs 4-7\n  1!"));
    EXPECT_THAT(text, HasSubstr("NUMA node 0, CPUs 0-3\n  0="));
    EXPECT_THAT(text, HasSubstr("252~"));
    EXPECT_THAT(text, HasSubstr("! access is denied: this process may not open it"));
    EXPECT_THAT(text, Not(HasSubstr("NUMA node 7")));
}

TEST_F(MapCommand, TheMatrixAlsoMarksAnAcceleratorThatMayNotBeOpened) {
    EXPECT_THAT(run({"matrix"}).out, Not(HasSubstr("!")));
    machine.driver_devices[1].accessible = false;
    const std::string text = run({"matrix"}).out;
    EXPECT_THAT(text, testing::ContainsRegex("NIC +#0 +#1!"));
    EXPECT_THAT(text, HasSubstr("#1!  " + machine.accelerators[1].pci.text()));
    EXPECT_THAT(text, testing::ContainsRegex("! +access is denied: this process may not open it"));
}

TEST_F(MapCommand, AnotherTenantsAcceleratorIsNotExplainedAsSharingARail) {
    machine.driver_devices[1].accessible = false;
    machine.nics[1].inaccessible = true;
    EXPECT_THAT(run_json({"explain", "0"}).dump(), HasSubstr("not shared"));
    EXPECT_THAT(run_json({"explain", "1"}).dump(),
                testing::AllOf(HasSubstr("does not count as its user"), Not(HasSubstr("shared"))));
}

TEST_F(MapCommand, TheLegendExplainsWeightsAndUnknownRatesWhereTheyAppear) {
    EXPECT_THAT(run({}).out, Not(testing::AnyOf(HasSubstr("%"), HasSubstr("?"))));
    EXPECT_THAT(run({"--pin", "0=n0+n1"}).out,
                testing::AllOf(HasSubstr("%)"), HasSubstr("\n% a rail's part")));
    machine.driver_devices[1].accessible = false;
    machine.nics[1].inaccessible = true;
    EXPECT_THAT(run({}).out, testing::AllOf(HasSubstr(" ? "), HasSubstr("\n? unknown")));
}

TEST_F(MapCommand, ItsJsonHasWhatOtherToolsJoinOn) {
    const nlohmann::json map = run_json({"--exclude", "n1"});
    const nlohmann::json& gpu = map["accelerators"][0];
    EXPECT_EQ(gpu["cpus"], "0-3");
    EXPECT_EQ(gpu["uuid"], "GPU-0000000000000001");
    EXPECT_EQ(gpu["device_node"], "/dev/nvidia3");
    EXPECT_EQ(gpu["root_bus"], "pci0000:01");
    EXPECT_EQ(gpu["split"], nlohmann::json::parse(R"([{"id": 0, "weight": 1}])"));
    EXPECT_EQ(gpu["expected_gbps"], 200);
    EXPECT_EQ(gpu["bottleneck"]["nic"], 0);
    EXPECT_EQ(map["nics"][0]["device_node"], "/dev/infiniband/uverbs5");
    EXPECT_EQ(map["nics"][1]["pcie_rate_only"], true);
    EXPECT_EQ(map["numa_nodes"].size(), 3U);
}

TEST_F(MapCommand, ExplainTellsOfDataDirect) {
    machine.nics[1].data_direct = function;
    const std::string text =
        run_json({"explain", "gpu-0000000000000001", "--exclude", "n0"})["text"];
    EXPECT_THAT(text,
                HasSubstr("n1 counts as near because of its data-direct function 0000:08:00.0"));
}

TEST_F(MapCommand, PinsAddUpAndBadOnesAreReported) {
    const nlohmann::json map = run_json({"--pin", "0=n1", "--pin", "GPU-0000000000000002=n0"});
    EXPECT_EQ(map["accelerators"][0]["rails"][0]["name"], "n1");
    EXPECT_EQ(map["accelerators"][1]["rails"][0]["name"], "n0");
    EXPECT_THAT(run({"--pin", "0=n9"}).err, HasSubstr("warning: 0000:03:00.0 is pinned to 'n9'"));
    EXPECT_EQ(run({"--pin", "n9"}).status, 2);
    const ScopedEnv env("FABTOPO_SCOPE", "near");
    EXPECT_THAT(run({}).err, HasSubstr("FABTOPO_SCOPE: 'near' is not a scope"));
    EXPECT_EQ(run({"--scope", "closest"}).status, 0);
}

TEST_F(MapCommand, GpuTakesAllAListOrAUuid) {
    EXPECT_THAT(run({"export", "env", "--gpu", "GPU-0000000000000002"}).out,
                HasSubstr("UCX_NET_DEVICES=n1:1\n"));
    for (const char* const several : {"all", "1,0", "GPU-0000000000000001, 06:00.0,0"}) {
        const nlohmann::json target = run_json({"run", "-n", "--gpu", several});
        EXPECT_EQ(target["variables"]["UCX_NET_DEVICES"], "n0:1,n1:1") << several;
        EXPECT_EQ(target["accelerators"].size(), 2U);
    }
    for (const char* const bad : {"GPU-cc", "0,9", ",", "all,0"})
        EXPECT_EQ(run({"export", "env", "--gpu", bad}).status, 2) << bad;
}

}  // namespace
}  // namespace ft::test
