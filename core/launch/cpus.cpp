#include "core/launch/cpus.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "core/launch/launcher.hpp"
#include "topo/base/file.hpp"

namespace ft {
namespace {

using CpuList = std::vector<int>;

/// A NUMA node's CPUs, and the accelerators that divide them.
struct CpuPool {
    NodeId node;
    CpuList cpus{};
    std::vector<AcceleratorId> accelerators{};
};

/// Each core's threads, as the kernel tells them. Nothing if it does not.
std::vector<CpuList> read_cores(const Sysfs& sysfs, const CpuList& cpus) {
    std::vector<CpuList> cores;
    std::map<std::string, std::size_t> places;
    for (const int cpu : cpus) {
        const std::string siblings = read_attribute(
            sysfs.root() /
            fmt::format("devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
        if (siblings.empty()) return {};
        const auto [place, is_new] = places.try_emplace(siblings, cores.size());
        if (is_new) cores.emplace_back();
        cores[place->second].push_back(cpu);
    }
    return cores;
}

/// A recording has no cores. Linux on x86 numbers the first threads of all cores before the second
/// ones, so two equally long runs, as in "0-47,96-143", are taken for those.
std::vector<CpuList> guess_cores(const CpuList& cpus) {
    const std::size_t half = cpus.size() / 2;
    const auto is_run = [&](std::size_t first, std::size_t count) {
        return static_cast<std::size_t>(cpus[first + count - 1] - cpus[first]) == count - 1;
    };
    const bool has_two_threads = half > 1 && cpus.size() % 2 == 0 && is_run(0, half) &&
                                 is_run(half, half) && !is_run(0, cpus.size());
    std::vector<CpuList> cores(has_two_threads ? half : cpus.size());
    for (std::size_t at = 0; at < cpus.size(); ++at) cores[at % cores.size()].push_back(cpus[at]);
    return cores;
}

/// Equal runs of whole cores, or of threads if there are too few cores.
std::vector<CpuList> deal_cores(std::vector<CpuList> units, std::size_t takers) {
    if (units.size() < takers) {
        std::vector<CpuList> threads;
        for (const CpuList& core : units) {
            for (const int cpu : core) threads.push_back({cpu});
        }
        units = std::move(threads);
    }
    std::vector<CpuList> shares(takers);
    for (std::size_t at = 0; at < units.size(); ++at) {
        CpuList& share = shares[at * takers / units.size()];
        share.insert(share.end(), units[at].begin(), units[at].end());
    }
    for (CpuList& share : shares) std::ranges::sort(share);
    return shares;
}

std::vector<CpuPool> cpu_pools(const Machine& machine, const std::optional<IndexSet>& allowed) {
    std::vector<CpuPool> pools;
    std::set<int> taken;  // A file may list a CPU on two nodes.
    for (const NumaNode& numa : machine.numa_nodes) {
        CpuPool pool{numa.node};
        const IndexSet own = IndexSet::parse(numa.cpus).value_or(IndexSet());
        for (const int cpu : numbers_in(allowed ? own & *allowed : own)) {
            if (taken.insert(cpu).second) pool.cpus.push_back(cpu);
        }
        if (!pool.cpus.empty()) pools.push_back(std::move(pool));
    }
    return pools;
}

void join_a_pool(const Tree& tree, NodeId place, AcceleratorId id, std::vector<CpuPool>& pools) {
    const auto is_roomier = [](const CpuPool& a, const CpuPool& b) {
        return a.cpus.size() * (b.accelerators.size() + 1) >
               b.cpus.size() * (a.accelerators.size() + 1);
    };
    CpuPool* best = nullptr;
    for (CpuPool& pool : pools) {
        if (tree.within(pool.node, place) && (best == nullptr || is_roomier(pool, *best)))
            best = &pool;
    }
    if (best != nullptr) best->accelerators.push_back(id);
}

/// By accelerator. Only those that `takes` accepts get a share.
std::vector<CpuList> shares_among(const Topology& topology,
                                  const std::function<bool(AcceleratorId)>& takes,
                                  const std::optional<IndexSet>& allowed) {
    const Machine& machine = topology.machine;
    const NearCpus near(machine);
    std::vector<CpuPool> pools = cpu_pools(machine, allowed);
    for (const bool on_node : {true, false}) {
        for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
            const auto place = near.place_around(machine.accelerators[id].node);
            if (place && takes(id) && (machine.tree[*place].kind == NodeKind::numa) == on_node)
                join_a_pool(machine.tree, *place, id, pools);
        }
    }
    std::vector<CpuList> shares(machine.accelerators.size());
    for (CpuPool& pool : pools) {
        if (pool.accelerators.empty()) continue;
        std::ranges::sort(pool.accelerators);
        std::vector<CpuList> parts =
            deal_cores(cores_among(topology, pool.cpus), pool.accelerators.size());
        for (std::size_t at = 0; at < parts.size(); ++at)
            shares[pool.accelerators[at]] = std::move(parts[at]);
    }
    return shares;
}

void add_part(const std::vector<CpuList>& cores, Turn turn, IndexSet& cpus) {
    if (turn.count == 0 || turn.count > IndexSet::limit) return;
    const std::vector<CpuList> parts = deal_cores(cores, turn.count);
    for (const int cpu : parts[turn.index]) cpus.insert(static_cast<std::size_t>(cpu));
}

}  // namespace

NearCpus::NearCpus(const Machine& machine) : tree_(machine.tree) {
    for (const NumaNode& numa : machine.numa_nodes) {
        const auto own = IndexSet::parse(numa.cpus);
        if (!own || own->empty()) continue;
        tree_.walk_up(numa.node, [&](NodeId place) {
            // A device of unknown locality must not look as if all CPUs were near it.
            if (place != Tree::root) cpus_[place] = cpus_[place] | *own;
        });
    }
}

std::optional<NodeId> NearCpus::place_around(NodeId device) const {
    std::optional<NodeId> found;
    tree_.walk_up(device, [&](NodeId place) {
        if (!found && cpus_.contains(place)) found = place;
    });
    return found;
}

IndexSet NearCpus::of(NodeId device) const {
    const auto place = place_around(device);
    return place ? cpus_.at(*place) : IndexSet();
}

std::vector<std::vector<int>> cpu_shares(const Topology& topology) {
    return shares_among(
        topology, [&](AcceleratorId id) { return topology.plan.serves(id); }, std::nullopt);
}

IndexSet own_cpus(const Topology& topology, const std::vector<Choice>& choices,
                  const IndexSet& allowed) {
    const Machine& machine = topology.machine;
    const Plan& plan = topology.plan;
    const auto local = local_rank();
    // Where the launcher gives no number of ranks, no part is known to be this rank's alone.
    const Turn on_host = local ? Turn{local->rank, local->ranks.value_or(0)} : Turn();
    IndexSet own;
    if (choices.empty()) {
        // Node by node, since a machine may number its sockets' CPUs alternately.
        std::vector<CpuList> cores;
        for (const CpuPool& pool : cpu_pools(machine, allowed))
            std::ranges::move(cores_among(topology, pool.cpus), std::back_inserter(cores));
        add_part(cores, on_host, own);
        return own;
    }

    std::size_t served = 0;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id)
        served += plan.serves(id) ? 1U : 0U;
    // Slurm may close the other tasks' GPUs to this one, though the tasks share their CPUs.
    const bool has_hidden_peers = local && local->gpus_on_host > served;
    const auto takes = [&](AcceleratorId id) {
        return has_hidden_peers ? !plan.is_giving_way(id) : plan.serves(id);
    };
    const std::vector<CpuList> shares = shares_among(topology, takes, allowed);
    for (const Choice& choice : choices) {
        const auto [id, partition] = choice.slice;
        const std::uint32_t partitions = machine.accelerators[id].partitions;
        const bool all_share_it = served == 1 && partitions == 1 && !has_hidden_peers;
        add_part(cores_among(topology, shares[id]),
                 choice.turn.value_or(all_share_it ? on_host : Turn{partition, partitions}), own);
    }
    return own;
}

std::vector<std::vector<int>> cores_among(const Topology& topology, const std::vector<int>& cpus) {
    std::vector<CpuList> cores;
    if (topology.live) cores = read_cores(topology.live->sysfs, cpus);
    return cores.empty() ? guess_cores(cpus) : cores;
}

std::vector<int> numbers_in(const IndexSet& cpus) {
    std::vector<int> numbers;
    for (std::size_t cpu = 0; cpu < IndexSet::limit; ++cpu) {
        if (cpus.contains(cpu)) numbers.push_back(static_cast<int>(cpu));
    }
    return numbers;
}

}  // namespace ft
