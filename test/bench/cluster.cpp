// How clusters scale. All ranks have four rails, and records as long as real ones.
#include <malloc.h>

#include <ctime>
#include <map>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "test/bench/ratio.hpp"
#include "topo/cluster/oddities.hpp"
#include "topo/cluster/reader.hpp"

namespace {

using ft::cluster::Cluster;
using ft::cluster::Rank;

const Rank few_ranks = ft::bench::input_size(100'000, 2000);
const Rank many_ranks = 10 * few_ranks;

struct Layout {
    Rank ranks_per_host;
    Rank hosts_per_fabric;  ///< 0 for no fabric.
    bool subnet_per_port;
};

constexpr Layout racks{4, 10, false};
/// Hardly anything repeats: each rank has its own host, and each port its own subnet.
constexpr Layout routed{1, 0, true};

std::string records_of(const Layout& layout, Rank ranks) {
    std::string text;
    for (Rank rank = 0; rank < ranks; ++rank) {
        const Rank host = rank / layout.ranks_per_host;
        const Rank gpu = rank % layout.ranks_per_host;
        text += fmt::format(
            R"({{"format":1,"rank":{},"ranks":{},"host":"{:08x}-51c7-4e0b-9a53-7d1f20c8b6e4",)"
            R"("hostname":"node{:07}","platform":{{"name":"cuda","version":"12.8"}},)"
            R"("pci":"0000:{:02x}:00.0","partition":0,"model":"H100",)",
            rank, ranks, host, host, 0x10 + gpu);
        if (layout.hosts_per_fabric > 0) {
            text += fmt::format(R"("fabric":{{"id":"{:032x}","clique":1}},)",
                                1 + host / layout.hosts_per_fabric);
        }
        for (Rank rail = 0; rail < 4; ++rail) {
            const Rank subnet = 2 * (layout.subnet_per_port ? 4 * rank + rail : rail);
            text += fmt::format(R"({0}{{"id":{1},"name":"mlx5_{1}","network":"roce",)"
                                R"("subnet":"10.{2}.{3}.{4}/31","gbps":400}})",
                                rail == 0 ? R"("rails":[)" : ",", 4 * gpu + rail, subnet >> 16U,
                                (subnet >> 8U) & 0xffU, subnet & 0xffU);
        }
        text += "]}\n";
    }
    return text;
}

double heap_bytes() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

struct Cost {
    double seconds;
    double bytes;
};

Cost cost_of_parsing(const std::string& text) {
    malloc_trim(0);  // or a small cluster would reuse pages that a large one must ask for
    const double heap = heap_bytes();
    const std::clock_t start = std::clock();
    const Cluster cluster = ft::cluster::parse_cluster(text);
    return {static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, heap_bytes() - heap};
}

/// From text to a finished cluster. The two sizes take turns, for equal times.
void cluster_from_records(benchmark::State& state, const Layout& layout) {
    const std::string small = records_of(layout, few_ranks);
    const std::string large = records_of(layout, many_ranks);
    const Rank repeats = many_ranks / few_ranks;
    double small_seconds = 0;
    double large_seconds = 0;
    while (state.KeepRunning()) {
        Cost cost{};
        for (Rank repeat = 0; repeat < repeats; ++repeat) {
            cost = cost_of_parsing(small);
            small_seconds += cost.seconds / repeats;
        }
        state.counters["bytes_per_rank_100k"] = cost.bytes / few_ranks;
        cost = cost_of_parsing(large);
        large_seconds += cost.seconds;
        state.counters["bytes_per_rank_1M"] = cost.bytes / many_ranks;
        state.SetIterationTime(cost.seconds);
    }
    state.counters["time_1M_over_100k"] = large_seconds / small_seconds;
    state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(large.size()));
}
BENCHMARK_CAPTURE(cluster_from_records, racks, racks)
    ->Iterations(ft::bench::rounds(2))
    ->UseManualTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(cluster_from_records, routed, routed)
    ->Iterations(ft::bench::rounds(2))
    ->UseManualTime()
    ->Unit(benchmark::kSecond);

const Cluster& racks_of(const benchmark::State& state) {
    static std::map<Rank, Cluster> made;
    const auto ranks = static_cast<Rank>(state.range(0));
    if (!made.contains(ranks))
        made.emplace(ranks, ft::cluster::parse_cluster(records_of(racks, ranks)));
    return made.at(ranks);
}

/// Ranks in no order that a prefetcher could follow.
class Scatter {
public:
    Rank below(std::size_t end) {
        state_ = state_ * 1664525 + 1013904223;
        return static_cast<Rank>(state_ * end >> 32U);
    }

private:
    std::uint32_t state_ = 1;
};

void cluster_tier(benchmark::State& state) {
    const Cluster& cluster = racks_of(state);
    Scatter scatter;
    while (state.KeepRunning()) {
        const Rank rank = scatter.below(cluster.size());
        benchmark::DoNotOptimize(cluster.tier(rank, scatter.below(cluster.size())));
    }
}
BENCHMARK(cluster_tier)->Arg(1000)->Arg(few_ranks)->Arg(many_ranks);

/// Makes a rank's largest set of peers, and takes one of them.
void cluster_rdma_peer(benchmark::State& state) {
    const Cluster& cluster = racks_of(state);
    Scatter scatter;
    while (state.KeepRunning()) {
        const auto peers = cluster.peers(scatter.below(cluster.size()), ft::cluster::Tier::rdma);
        benchmark::DoNotOptimize(peers[scatter.below(peers.size())]);
    }
}
BENCHMARK(cluster_rdma_peer)->Arg(1000)->Arg(few_ranks)->Arg(many_ranks);

void cluster_odd_hosts(benchmark::State& state) {
    const Cluster& cluster = racks_of(state);
    while (state.KeepRunning()) benchmark::DoNotOptimize(find_oddities(cluster));
}
BENCHMARK(cluster_odd_hosts)->Arg(few_ranks)->Arg(many_ranks)->Unit(benchmark::kMillisecond);

}  // namespace
