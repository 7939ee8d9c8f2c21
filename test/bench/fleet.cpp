// How `fabtopo fleet` scales, from files to groups, at 200 and at 2,000 captures.
#include "core/compare/fleet.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "test/bench/ratio.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/model/builder.hpp"

namespace {

/// Eight GPUs and eight NICs on four switches, with health facts.
ft::Machine fleet_host(std::uint64_t memlock_bytes) {
    ft::MachineBuilder builder;
    ft::Health health{.memlock_bytes = memlock_bytes};
    const auto link = ft::Bandwidth::pcie(32, 16);
    for (std::uint8_t bus = 0x10; bus <= 0x40; bus += 0x10) {
        const ft::NodeId place =
            builder.pci_switch(builder.host_bridge(builder.numa_node(bus / 0x30U)), bus, link);
        for (std::uint8_t slot = 0; slot < 4; ++slot) {
            const ft::PciAddress port{0, static_cast<std::uint8_t>(bus + 1), slot, 0};
            const ft::PciAddress card{0, static_cast<std::uint8_t>(bus + 2 + slot), 0, 0};
            health.pci[port] = {.controls = ft::PciControls{0}};
            health.pci[card] = {port, {32000, 16}, {32000, 16}, ft::PciControls(), "identity"};
            if (slot < 2) {
                builder.accelerator(builder.function(place, card, {0x10de, 0x2330, 0x0302}, link));
            } else {
                builder.nic(builder.function(place, card, {0x15b3, 0x1021, 0x0207}, link),
                            ft::Network::infiniband, fmt::format("mlx5_{}", card.bus),
                            ft::Bandwidth::reported_gbps(400));
            }
        }
    }
    ft::Machine machine = builder.build();
    machine.health = health;
    return machine;
}

/// Every `odd_every`th host differs from all others. Linear time gives a percent of 1000.
void fleet_2000_against_200(benchmark::State& state, unsigned odd_every) {
    const std::filesystem::path folder =
        std::filesystem::temp_directory_path() / fmt::format("fabtopo-fleet-{}", getpid());
    std::filesystem::create_directory(folder);
    const unsigned few_captures = ft::bench::input_size(200, 20);
    std::vector<std::string> many;
    for (unsigned host = 0; host < 10 * few_captures; ++host) {
        const bool odd = host % odd_every == 0;
        // The limits differ by whole GiB, since smaller differences do not tell hosts apart.
        std::ofstream(many.emplace_back(folder / std::to_string(host))) << ft::write_snapshot(
            fleet_host(odd ? std::uint64_t{host} << 30U : ft::Health::unlimited));
    }
    const std::vector<std::string> few(many.begin(), many.begin() + few_captures);
    const auto compare = [&](const std::vector<std::string>& files) {
        return ft::bench::processor_seconds_of([&] {
            const std::size_t groups = files.size() / odd_every + (odd_every > 1 ? 1 : 0);
            if (ft::compare_fleet(files, {}).models.at(0).odd.size() + 1 != groups)
                state.SkipWithError("the groups are wrong");
        });
    };
    ft::bench::compare(
        state, [&] { return compare(few); }, [&] { return compare(many); });
    std::filesystem::remove_all(folder);
}
BENCHMARK_CAPTURE(fleet_2000_against_200, one_in_20_odd, 20)
    ->Iterations(ft::bench::rounds(3))
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(fleet_2000_against_200, all_differ, 1)
    ->Iterations(ft::bench::rounds(3))
    ->Unit(benchmark::kSecond);

}  // namespace
