// Building and querying a plan, for servers of 8 GPUs and 32 NICs and for far larger ones.
#include <malloc.h>

#include <cstdio>
#include <unordered_map>

#include <fmt/format.h>
#include <hwloc.h>
#include <fabtopo/fabtopo.hpp>

#include "test/bench/ratio.hpp"
#include "test/support/allocations.hpp"
#include "test/support/scratch.hpp"
#include "topo/discover/hwloc_tree.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/formats/survey_file.hpp"
#include "topo/load/input.hpp"
#include "topo/load/stored_survey.hpp"
#include "topo/plan/plan.hpp"

namespace ft::bench {
namespace {

constexpr unsigned cpus_per_socket = 48;

/// Each GPU has a PCI domain, a host bridge and a switch of its own, with four EFAs.
std::string island_xml(unsigned gpu) {
    const auto bridge = [&](unsigned bus, unsigned device, unsigned first, unsigned last,
                            const std::string& below) {
        return fmt::format(
            R"(<object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="{0:04x}:[{3:02x}-{4:02x}]" pci_busid="{0:04x}:{1:02x}:{2:02x}.0" )"
            R"(pci_type="0604 [1d0f:0200] [0000:0000] 00" pci_link_speed="15.753846">{5}</object>)"
            "\n",
            gpu, bus, device, first, last, below);
    };
    std::string ports;
    for (unsigned slot = 0; slot < 5; ++slot) {
        const std::string rdma = fmt::format(
            R"(<object type="OSDev" name="rdmap{}s{}" osdev_type="3"><info name="Port1State" value="4"/></object>)",
            gpu, slot);
        ports += bridge(
            2, slot, 3 + slot, 3 + slot,
            fmt::format(
                R"(<object type="PCIDev" pci_busid="{:04x}:{:02x}:00.0" pci_type="{} [0000:0000] 00" pci_link_speed="15.753846">{}</object>)",
                gpu, 3 + slot, slot < 4 ? "0200 [1d0f:efa1]" : "0302 [10de:2330]",
                slot < 4 ? rdma : ""));
    }
    return fmt::format(
        R"(<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="{:04x}:[00-07]">{}</object>)",
        gpu, bridge(0, 0, 1, 7, bridge(1, 0, 2, 7, ports)));
}

std::string cpu_object(const std::string& attributes, unsigned first, unsigned count,
                       unsigned nodes, const std::string& below) {
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> set(hwloc_bitmap_alloc(),
                                                                            hwloc_bitmap_free);
    hwloc_bitmap_set_range(set.get(), first, static_cast<int>(first + count - 1));
    std::array<char, 64> mask{};
    hwloc_bitmap_snprintf(mask.data(), mask.size(), set.get());
    return fmt::format(
        R"(<object {0} cpuset="{1}" complete_cpuset="{1}" nodeset="{2:#x}" complete_nodeset="{2:#x}">{3}</object>)"
        "\n",
        attributes, mask.data(), nodes, below);
}

/// Two sockets of 48 cores, with their caches.
std::string server_xml(unsigned gpus) {
    std::string sockets;
    for (unsigned socket = 0; socket < 2; ++socket) {
        const unsigned first = socket * cpus_per_socket;
        std::string inside = cpu_object(fmt::format(R"(type="NUMANode" os_index="{}")", socket),
                                        first, cpus_per_socket, 1U << socket, "");
        for (unsigned cpu = first; cpu < first + cpus_per_socket; ++cpu) {
            std::string core;
            for (const std::string& level :
                 {fmt::format(R"(type="PU" os_index="{}")", cpu), std::string(R"(type="Core")"),
                  std::string(R"(type="L1Cache" depth="1" cache_type="1")"),
                  std::string(R"(type="L2Cache" depth="2")")})
                core = cpu_object(level, cpu, 1, 1U << socket, core);
            inside += core;
        }
        for (unsigned gpu = socket * gpus / 2; gpu < (socket + 1) * gpus / 2; ++gpu)
            inside += island_xml(gpu);
        sockets += cpu_object(fmt::format(R"(type="Package" os_index="{}")", socket), first,
                              cpus_per_socket, 1U << socket, inside);
    }
    return "<topology version=\"2.0\">\n" +
           cpu_object(R"(type="Machine")", 0, 2 * cpus_per_socket, 3, sockets) + "</topology>\n";
}

/// glibc merges the small blocks that the load has freed at the next large allocation, which is
/// ours and is timed. Without `with_model` the Machine is that of an earlier load.
void after_a_load(benchmark::State& state, bool with_model) {
    const auto gpus = static_cast<unsigned>(state.range(0));
    const std::string xml = server_xml(gpus);
    hwloc_topology_t resident =
        nullptr;  // keeps hwloc's plugins loaded, which is not part of a load
    hwloc_topology_init(&resident);
    hwloc_topology_t loaded = nullptr;
    std::size_t rails = 0;
    const auto load = [&] {
        hwloc_topology_init(&loaded);
        hwloc_topology_set_io_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_ALL);
        return seconds_of([&] {
            hwloc_topology_set_xmlbuffer(loaded, xml.c_str(), static_cast<int>(xml.size() + 1));
            hwloc_topology_load(loaded);
        });
    };
    std::optional<Machine> earlier;
    if (!with_model) {
        load();
        earlier = machine_from_hwloc(loaded);
        hwloc_topology_destroy(loaded);
    }
    compare(state, load, [&] {
        std::optional<Machine> machine;
        std::optional<Plan> plan;
        const double seconds = seconds_of([&] {
            plan = make_plan(earlier ? *earlier : machine.emplace(machine_from_hwloc(loaded)), {});
        });
        rails = plan->usable_nics().size();
        hwloc_topology_destroy(loaded);
        return seconds;
    });
    hwloc_topology_destroy(resident);
    if (rails != std::size_t{4} * gpus) state.SkipWithError("the machine is not the intended one");
}

void plan_alone(benchmark::State& state) { after_a_load(state, false); }
BENCHMARK(plan_alone)->Arg(8)->Iterations(rounds(201))->Unit(benchmark::kSecond);
BENCHMARK(plan_alone)->Arg(1280)->Iterations(rounds(11))->Unit(benchmark::kSecond);

void model_and_plan(benchmark::State& state) { after_a_load(state, true); }
BENCHMARK(model_and_plan)->Arg(8)->Iterations(rounds(201))->Unit(benchmark::kSecond);
BENCHMARK(model_and_plan)->Arg(1280)->Iterations(rounds(11))->Unit(benchmark::kSecond);

/// A server as a file, in either format.
class Recording {
public:
    explicit Recording(unsigned gpus, bool snapshot = false)
        : path_(scratch_.write("server", snapshot ? write_snapshot(read_recording(server_xml(gpus)))
                                                  : server_xml(gpus))) {}

    [[nodiscard]] fabtopo_cxx::Topology open() const {
        fabtopo_cxx::Options options;
        options.input = path_.c_str();
        return fabtopo_cxx::Topology(options);
    }

    [[nodiscard]] double heap_of_handle() const {
        const auto in_use = [] {
            return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
        };
        static_cast<void>(open());
        const double before = in_use();
        const fabtopo_cxx::Topology topology = open();
        return in_use() - before;
    }

private:
    test::Scratch scratch_;
    std::string path_;
};

void heap_of_a_handle(benchmark::State& state) {
    while (state.KeepRunning()) state.counters["KiB"] = Recording(8).heap_of_handle() / 1024;
}
BENCHMARK(heap_of_a_handle)->Iterations(1)->Unit(benchmark::kSecond);

/// The whole open of a file, against one with a tenth of the devices. Linear is 1,000 percent.
void ten_times_the_devices(benchmark::State& state, bool snapshot) {
    const auto gpus = static_cast<unsigned>(state.range(0));
    const Recording small(gpus / 10, snapshot);
    const Recording large(gpus, snapshot);
    const auto open = [](const Recording& file) {
        return seconds_of([&] { static_cast<void>(file.open()); });
    };
    compare(
        state, [&] { return open(small); }, [&] { return open(large); });
    state.counters["heap_percent"] = 100 * large.heap_of_handle() / small.heap_of_handle();
}
BENCHMARK_CAPTURE(ten_times_the_devices, xml, false)
    ->Arg(80)
    ->Arg(1280)
    ->Iterations(rounds(11))
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(ten_times_the_devices, snapshot, true)
    ->Arg(80)
    ->Arg(1280)
    ->Iterations(rounds(11))
    ->Unit(benchmark::kSecond);

/// Finding a host in a survey of many, against one of 64. With another name it must read all.
void host_in_a_survey(benchmark::State& state, bool has_its_name) {
    const auto key_of = [](unsigned host) {
        HostKey key{fmt::format("node{:05}", host)};
        for (unsigned nic = 0; nic < 8; ++nic)
            key.addresses.push_back(fmt::format("0200:0000:{:04x}:{:04x}", host, nic));
        return key;
    };
    test::Scratch scratch;
    const auto search_among = [&](unsigned hosts) {
        Survey survey;
        for (unsigned number = 0; number < hosts; ++number) {
            const HostKey key = key_of(number);
            SurveyedHost& host = survey.hosts.emplace_back(SurveyedHost{key.name});
            for (const std::string& address : key.addresses) {
                host.nics.push_back({{"mlx5_0", PciAddress(), 1, "15b3:1021", address},
                                     "5c1e0b7a9d3f2e41",
                                     true,
                                     Reached::rails,
                                     Bandwidth::mbps(371'200),
                                     true});
            }
        }
        HostKey key = key_of(hosts / 3);
        if (!has_its_name) key.name = "pod";
        return [&state, key, path = scratch.write(std::to_string(hosts), write_survey(survey))] {
            return seconds_of([&] {
                if (load_survey(path, key).hosts.empty())
                    state.SkipWithError("the host was not found");
            });
        };
    };
    compare(state, search_among(64), search_among(input_size(50'000, 300)));
}
BENCHMARK_CAPTURE(host_in_a_survey, by_name, true)
    ->Iterations(rounds(21))
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(host_in_a_survey, by_address, false)
    ->Iterations(rounds(21))
    ->Unit(benchmark::kSecond);

using NamesByAddress = std::unordered_map<std::string, std::vector<std::string>>;

/// The usual way: spell the address anew, find that string, and return a copy of the names.
std::vector<std::string> names_by_string(const NamesByAddress& table, const std::string& address) {
    std::array<unsigned, 4> parts{};
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): it is the baseline
    if (std::sscanf(address.c_str(), "%x:%x:%x.%x", parts.data(), &parts[1], &parts[2],
                    &parts[3]) != 4)
        return {};
    std::array<char, 32> key{};
    static_cast<void>(std::snprintf(key.data(), key.size(), "%x:%02x:%02x.%x", parts[0], parts[1],
                                    parts[2], parts[3]));
    return table.at(key.data());
}

void rails_by_address(benchmark::State& state) {
    const fabtopo_cxx::Topology topology = Recording(8).open();
    std::vector<std::string> addresses;
    NamesByAddress table;
    for (const fabtopo_accelerator& gpu : topology.accelerators()) {
        addresses.emplace_back(gpu.pci);
        for (const fabtopo_nic& nic : topology.rails(gpu))
            table[addresses.back().substr(3)].emplace_back(topology.domain(nic, FI_EP_RDM));
    }
    constexpr std::size_t lookups = 20'000;
    const auto each = [&](auto look_up) {
        return seconds_of([&] {
                   for (std::size_t next = 0; next < lookups; ++next)
                       benchmark::DoNotOptimize(look_up(addresses[next % 8]));
               }) /
               lookups;
    };
    std::size_t allocations = 0;
    const auto ours = [&] {
        const std::size_t before = test::allocations();
        const double seconds = each([&](const std::string& address) {
            const fabtopo_rails* rails = nullptr;
            return fabtopo_rails_by_pci(topology.get(), address.c_str(), FABTOPO_SHARE, &rails) == 0
                       ? rails->count
                       : throw std::logic_error(address);
        });
        allocations += test::allocations() - before;
        return seconds;
    };
    compare(
        state,
        [&] {
            return each(
                [&](const std::string& address) { return names_by_string(table, address).size(); });
        },
        ours);
    state.counters["allocations"] = static_cast<double>(allocations);
}
BENCHMARK(rails_by_address)->Iterations(rounds(101))->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ft::bench
