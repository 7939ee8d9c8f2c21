// Slurm's gres.conf. test/stacks/slurm gives it to the real Slurm.
#include "core/export/formats.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/base/error.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Two sockets, which divide these NUMA nodes. Each node has one GPU.
Machine sockets_with_cpus(const Names& cpus) {
    TestMachine box;
    for (unsigned socket = 0, node = 0; socket < 2; ++socket) {
        auto package = box.package();
        while (node < (socket + 1) * cpus.size() / 2) package.numa(node++).gpus(1);
    }
    Machine machine = box.machine();
    for (std::size_t node = 0; node < cpus.size(); ++node)
        machine.numa_nodes[node].cpus = cpus[node];
    return machine;
}

/// That key's value in each line that starts with `lead`.
Names gres_values(const Export& made, const std::string& key,
                  const std::string& lead = "Name=gpu") {
    Names values;
    for (const std::string& line : split(made.text, '\n')) {
        for (const std::string& word : split(line, ' ')) {
            if (line.starts_with(lead) && word.starts_with(key + "="))
                values.push_back(word.substr(key.size() + 1));
        }
    }
    return values;
}

Export gres_of(Machine machine) { return export_gres(topology_of(std::move(machine)), {}); }

TEST(Gres, CoresAreWholeSocketsInSlurmsNumbers) {
    const Export made =
        gres_of(sockets_with_cpus({"0-1,8-9", "2-3,10-11", "4-5,12-13", "6-7,14-15"}));
    EXPECT_THAT(gres_values(made, "Cores"), ElementsAre("0-3", "0-3", "4-7", "4-7"));
    EXPECT_THAT(gres_values(made, "Cores", "#Name=gpu"), ElementsAre("0-1", "2-3", "4-5", "6-7"));
    EXPECT_THAT(made.warnings, testing::Contains(HasSubstr("CoresPerSocket=4 ThreadsPerCore=2")));
    EXPECT_THAT(gres_values(gres_of(sockets_with_cpus({"2-3,6-7", "0-1,4-5"})), "Cores"),
                ElementsAre("2-3", "0-1"));
}

TEST(Gres, TheLiveKernelTellsTheCoresHoweverTheCpusAreNumbered) {
    Topology topology = topology_of(sockets_with_cpus({"0,2,4,6", "1,3,5,7"}));
    Scratch scratch;
    for (int cpu = 0; cpu < 8; ++cpu) {
        scratch.write(
            fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu),
            fmt::format("{},{}\n", cpu % 4, cpu % 4 + 4));
    }
    const ScopedEnv root("HWLOC_FSROOT", scratch.path());
    topology.live = Origin{Sysfs::from_environment(), {}, {}, {}};
    const Export made = export_gres(topology, {});
    EXPECT_THAT(gres_values(made, "Cores"), ElementsAre("0-1", "2-3"));
    EXPECT_THAT(made.warnings, testing::Not(testing::Contains(HasSubstr("core"))));
}

TEST(Gres, CoresAreLeftOutWhereSlurmsNumbersCannotBeTold) {
    for (const Names& cpus : {Names{"", ""},
                              {"", "0-1,4-5"},
                              {"0-1,8-9", "2-3,10-11"},
                              {"0-2,5-7", "3-4,8-9"},
                              {"0-7", "8-15"}}) {
        const Export made = gres_of(sockets_with_cpus(cpus));
        EXPECT_THAT(gres_values(made, "Cores"), testing::IsEmpty());
        EXPECT_THAT(made.warnings, testing::Contains(HasSubstr("Cores is left out")));
    }
}

TEST(Gres, FilesAreTheDriversAndLinesKeepTheRuntimesOrder) {
    Machine machine = sockets_with_cpus({"0-1,4-5", "2-3,6-7"});
    EXPECT_THAT(gres_of(machine).warnings,
                testing::Contains(HasSubstr("assumed to follow PCI order")));
    const PciAddress first = machine.accelerators[0].pci;
    const PciAddress second = machine.accelerators[1].pci;
    machine.driver_devices = {{.pci = first, .device_node = "/dev/nvidia1"},
                              {.pci = second, .device_node = "/dev/nvidia0"}};
    machine.interconnect.value().links = {{.from = first, .to = second, .count = 4},
                                          {.from = second, .to = first, .count = 4}};
    EXPECT_THAT(gres_of(machine).text,
                testing::EndsWith(
                    "Name=gpu File=/dev/nvidia1 Cores=0-1 Links=-1,4 Flags=nvidia_gpu_env\n"
                    "Name=gpu File=/dev/nvidia0 Cores=2-3 Links=4,-1 Flags=nvidia_gpu_env\n"));
    machine.driver_devices[0].device_node = "/dev/nvidia1\nName=gpu";
    EXPECT_THROW(gres_of(machine), Error);
    machine.driver_devices.clear();
    machine.accelerators[0].has_mig_instance = true;
    EXPECT_THROW(gres_of(machine), Error);
}

TEST(Gres, AnAmdPartitionIsAGpuAndOnlyRocrsVariableIsSet) {
    Machine machine = sockets_with_cpus({"0-1,4-5", "2-3,6-7"});
    for (Accelerator& gpu : machine.accelerators) gpu.vendor = Vendor::amd;
    const PciAddress first = machine.accelerators[0].pci;
    EXPECT_EQ(gres_values(gres_of(machine), "File").at(0),
              "/dev/dri/by-path/pci-" + first.text() + "-render");
    machine.accelerators[0].partitions = 2;
    EXPECT_THROW(gres_of(machine), Error);
    machine.driver_devices = {
        {.pci = machine.accelerators[1].pci, .device_node = "/dev/dri/renderD128"},
        {.pci = first, .device_node = "/dev/dri/renderD136"},
        {.pci = first, .partition = 1, .device_node = "/dev/dri/renderD137"}};
    const Export made = gres_of(machine);
    EXPECT_THAT(gres_values(made, "Cores"), ElementsAre("2-3", "0-1", "0-1"));
    EXPECT_THAT(gres_values(made, "Flags"), testing::Each("amd_gpu_env"));
}

}  // namespace
}  // namespace ft::test
