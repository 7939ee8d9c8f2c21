#include "core/export/launch.hpp"

#include "core/transfer/rail_owner.hpp"
#include "test/support/export_fixtures.hpp"
#include "test/support/property.hpp"

namespace ft::test {
namespace {

/// The machine as a program finds it whose libfabric offers only these devices.
Machine offering_only(Machine machine, const Names& devices) {
    for (Nic& nic : machine.nics) {
        if (std::ranges::find(devices, nic.name) != devices.end()) continue;
        nic.provider_entries.clear();
        nic.fault = "libfabric does not offer it";
    }
    return machine;
}

/// The rails that the provider gives the program.
std::vector<NicId> rails_in_program(Machine machine, const Launch& launch) {
    ScopedEnv variables;
    for (const Variable& variable : launch.target.variables.list) {
        variables.set(variable.name, variable.value);
        if (std::string(variable.name) == "FI_EFA_IFACE")
            machine = offering_only(machine, split(variable.value, ','));
    }
    const Topology topology = topology_of(machine);
    return even_rails_of(topology.plan, owner_of_process(topology));
}

TEST(Launch, TheProgramsOwnPlanGivesItTheSameRails) {
    for_all([] {
        TestMachine box;
        for (unsigned numa = pick(1, 2); numa > 0; --numa) {
            auto node = box.numa(numa);
            for (unsigned more = pick(1, 2); more > 0; --more) {
                auto bridge = node.pci_switch().gpus(pick(1, 3));
                for (unsigned nics = pick(0, 4); nics > 0; --nics) {
                    bridge.nics({.gbps = pick(0, 4) == 0 ? 25 * pick(1, 8) : 200,
                                 .network = Network::efa,
                                 .state = pick(0, 7) == 0 ? PortState::down : PortState::up});
                }
            }
        }
        const Machine machine = box.machine();
        Request options;
        if (pick(0, 2) == 0) options.exclude = fmt::format("n{}", pick(0, 5));
        if (pick(0, 4) == 0) options.include = "n[0-4]";
        if (pick(0, 4) == 0) options.pin = fmt::format("0=n{}", pick(0, 5));
        if (pick(0, 4) == 0) options.scope = "closest";
        const Topology topology = topology_of(machine, options);
        Names gpus(pick(1, 2));
        const auto last = static_cast<unsigned>(machine.accelerators.size() - 1);
        for (std::string& gpu : gpus) gpu = machine.accelerators[pick(0, last)].pci.text();
        for (const Narrowing narrowing : {Narrowing::safe, Narrowing::per_rank}) {
            const Launch launch = plan_launch(topology, join(gpus, ","), narrowing, options);
            RC_ASSERT(rails_in_program(machine, launch) == launch.target.rails);
        }
    });
}

TEST(Launch, ANumberKeepsItsMeaningAndAnotherTenantsGpuIsWarnedOf) {
    TestMachine box;
    box.numa(0).gpus(2).nics({.count = 2, .network = Network::efa});
    Machine machine = box.machine();
    const std::string second = machine.accelerators[1].pci.text();
    {
        const Launch launch = plan_launch(topology_of(machine), "1");
        const Launch on_all = plan_launch(topology_of(machine), "all");
        const ScopedEnv narrowed("CUDA_VISIBLE_DEVICES", "1");
        EXPECT_THAT(rails_in_program(machine, launch), testing::ElementsAre(1));
        EXPECT_THAT(rails_in_program(machine, on_all), testing::ElementsAre(1));
    }
    for (const Accelerator& gpu : machine.accelerators)
        machine.driver_devices.push_back(
            {.pci = gpu.pci, .accessible = machine.driver_devices.empty()});
    EXPECT_THAT(plan_launch(topology_of(machine), second).target.variables.warnings,
                testing::ElementsAre(testing::StartsWith("this process may not open " + second)));
}

}  // namespace
}  // namespace ft::test
