#include "topo/model/machine.hpp"

#include <algorithm>
#include <tuple>

#include "topo/base/error.hpp"

namespace ft {
namespace {

constexpr std::size_t max_numa_nodes = 1024;  // Linux's own limit
constexpr std::size_t max_devices = 16384;

void check_unique_functions(const Tree& tree) {
    std::vector<PciAddress> addresses;
    addresses.reserve(tree.size());
    for (NodeId node = 0; node < tree.size(); ++node) {
        if (tree[node].kind == NodeKind::function) addresses.push_back(*tree[node].address);
    }
    std::ranges::sort(addresses);
    if (const auto twice = std::ranges::adjacent_find(addresses); twice != addresses.end()) {
        throw Error(EINVAL, "two devices have the address {}", twice->text());
    }
}

}  // namespace

NodeId Machine::ensure_numa_node(std::uint32_t id, NodeId parent) {
    const auto found = std::ranges::find(numa_nodes, id, &NumaNode::id);
    if (found != numa_nodes.end()) return found->node;
    if (numa_nodes.size() >= max_numa_nodes)
        throw Error(EINVAL, "more than {} NUMA nodes", max_numa_nodes);
    const NodeId node = tree.add({.kind = NodeKind::numa, .parent = parent, .os_index = id});
    numa_nodes.push_back({id, node});
    return node;
}

void Machine::check_size() const {
    if (accelerators.size() > max_devices)
        throw Error(EINVAL, "more than {} accelerators", max_devices);
    if (nics.size() > max_devices) throw Error(EINVAL, "more than {} NICs", max_devices);
}

void Machine::normalize() {
    check_size();
    check_unique_functions(tree);
    std::ranges::sort(accelerators, {}, &Accelerator::pci);
    std::ranges::sort(numa_nodes, {}, &NumaNode::id);
    for (Nic& nic : nics) {
        if (is_nvswitch_manager(tree[nic.node].identity)) nic.manages_nvswitch = true;
    }
    const auto order = [](const Nic& nic) {
        // NCCL XML has a card's devices at one address, and mlx5_9 comes before mlx5_10 there.
        const std::size_t length =
            nic.pci && nic.backing == Backing::hardware ? nic.name.size() : 0;
        return std::tuple<bool, std::optional<PciAddress>, std::uint32_t, Backing, std::size_t,
                          const std::string&>(!nic.pci, nic.pci, nic.port, nic.backing, length,
                                              nic.name);
    };
    const auto before = [&](const Nic& a, const Nic& b) { return order(a) < order(b); };
    // Sources mostly give them in order, and a NIC is slow to move.
    if (!std::ranges::is_sorted(nics, before)) std::ranges::sort(nics, before);
}

std::optional<AcceleratorId> Machine::find_accelerator(PciAddress address) const noexcept {
    const auto found = std::ranges::lower_bound(accelerators, address, {}, &Accelerator::pci);
    if (found == accelerators.end() || found->pci != address) return std::nullopt;
    return static_cast<AcceleratorId>(found - accelerators.begin());
}

std::size_t Machine::count_accelerators(Vendor vendor) const noexcept {
    return static_cast<std::size_t>(std::ranges::count(accelerators, vendor, &Accelerator::vendor));
}

std::map<PciAddress, NodeId> Machine::functions() const {
    std::map<PciAddress, NodeId> places;
    for (NodeId node = 0; node < tree.size(); ++node) {
        if (tree[node].kind == NodeKind::function) places.emplace(*tree[node].address, node);
    }
    return places;
}

std::optional<std::uint64_t> Machine::numa_distance(NodeId from, NodeId to) const {
    const auto a = tree.numa_of(from);
    const auto b = tree.numa_of(to);
    if (!a || !b) return std::nullopt;
    if (const auto known = numa_latency.find({*a, *b}); known != numa_latency.end())
        return known->second;
    if (a == b) return 10;
    return tree.common_ancestor(from, to) == Tree::root ? 20 : 12;
}

}  // namespace ft
