#include "topo/formats/snapshot_check.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr std::size_t most_numa_nodes = 1024;
constexpr std::size_t most_nics = 16384;
constexpr std::uint32_t most_partitions = 1024;
constexpr std::uint32_t most_cpus = 1U << 20U;

/// One entry of a list, for errors.
struct ListEntry {
    const char* list;
    std::size_t index;

    void require(bool holds, const char* problem) const {
        if (!holds) throw Error(EINVAL, "machine.{}[{}] {}", list, index, problem);
    }
};

void check_node(const std::vector<Node>& nodes, NodeId id) {
    const ListEntry entry{"nodes", id};
    const Node& node = nodes[id];
    entry.require(node.kind != NodeKind::machine, "is a second machine");
    entry.require(node.kind != NodeKind::function || node.address, "has no \"pci\"");
    std::size_t depth = 0;
    for (NodeId above = id; above != Tree::root; above = nodes[above].parent) {
        ListEntry{"nodes", above}.require(nodes[above].parent < nodes.size(),
                                          "has a parent that is no node");
        entry.require(++depth <= Tree::max_depth, "is below itself, or nested too deep");
    }
    const NodeKind above = nodes[node.parent].kind;
    entry.require(node.kind <= NodeKind::numa ? above < node.kind : above != NodeKind::function,
                  "has a parent that cannot hold it");
}

Tree tree_of(std::vector<Node> nodes) {
    ListEntry{"nodes", 0}.require(!nodes.empty() && nodes.front().kind == NodeKind::machine,
                                  "is not the machine");
    Tree::check_size(nodes.size());
    for (NodeId id = 1; id < nodes.size(); ++id) check_node(nodes, id);
    nodes.front() = Node();
    return Tree(std::move(nodes));
}

bool is_cpu_list(std::string_view list) {
    return std::ranges::all_of(split(list, ','), [](std::string_view range) {
        const std::size_t dash = range.find('-');
        const auto first = parse_integer<std::uint32_t>(range.substr(0, dash));
        const auto last = dash == std::string_view::npos
                              ? first
                              : parse_integer<std::uint32_t>(range.substr(dash + 1));
        return first && last && *first <= *last && *last < most_cpus;
    });
}

void check_numa_nodes(const Machine& machine) {
    const Tree& tree = machine.tree;
    if (machine.numa_nodes.size() > most_numa_nodes)
        throw Error(EINVAL, "more than {} NUMA nodes", most_numa_nodes);
    std::set<std::uint32_t> ids;
    std::set<NodeId> places;
    for (const NumaNode& numa : machine.numa_nodes) {
        const ListEntry entry{"numa_nodes", ids.size()};
        entry.require(numa.node < tree.size() && tree[numa.node].kind == NodeKind::numa &&
                          tree[numa.node].os_index == numa.id,
                      "has a \"node\" that is not that NUMA node");
        entry.require(ids.insert(numa.id).second, "repeats an id");
        entry.require(is_cpu_list(numa.cpus), "has \"cpus\" that are no list of CPUs");
        places.insert(numa.node);
    }
    for (NodeId node = 0; node < tree.size(); ++node) {
        ListEntry{"nodes", node}.require(tree[node].kind != NodeKind::numa || places.contains(node),
                                         "is missing from numa_nodes");
    }
}

void check_accelerators(const Machine& machine) {
    const Tree& tree = machine.tree;
    std::set<PciAddress> addresses;
    for (const auto& [pci, node, vendor, partitions, has_mig_instance] : machine.accelerators) {
        const ListEntry entry{"accelerators", addresses.size()};
        entry.require(node < tree.size() && tree[node].address == pci,
                      "has a \"node\" that is not its PCI function");
        entry.require(addresses.insert(pci).second, "repeats an address");
        entry.require(partitions >= 1 && partitions <= most_partitions,
                      "does not have 1 to 1024 partitions");
    }
}

void check_nics(const Machine& machine) {
    if (machine.nics.size() > most_nics) throw Error(EINVAL, "more than {} NICs", most_nics);
    for (std::size_t index = 0; index < machine.nics.size(); ++index) {
        const ListEntry entry{"nics", index};
        const Nic& nic = machine.nics[index];
        entry.require(nic.node < machine.tree.size(), "has a \"node\" that is no node");
        entry.require(
            !nic.data_direct || (*nic.data_direct < machine.tree.size() &&
                                 machine.tree[*nic.data_direct].kind == NodeKind::function),
            "has a \"data_direct\" that is no PCI function");
        for (const NicMember& member : nic.members)
            entry.require(member.node < machine.tree.size(),
                          "has a member whose \"node\" is no node");
        for (const ProviderEntry& listed : nic.provider_entries)
            entry.require(nic.entry_of(listed.provider) == &listed,
                          "has two offers of one provider");
    }
}

void check_accelerator_references(const Machine& machine) {
    const auto require_known = [&](const char* list, PciAddress address) {
        if (!machine.find_accelerator(address))
            throw Error(EINVAL, "machine.{} names {}, which is no accelerator", list,
                        address.text());
    };
    for (std::size_t index = 0; index < machine.driver_devices.size(); ++index) {
        const DriverDevice& device = machine.driver_devices[index];
        require_known("driver_devices", device.pci);
        ListEntry{"driver_devices", index}.require(
            device.partition <
                machine.accelerators[*machine.find_accelerator(device.pci)].partitions,
            "is a partition that its accelerator lacks");
    }
    if (!machine.interconnect) return;
    for (const Link& link : machine.interconnect->links) {
        require_known("interconnect.links", link.from);
        if (link.to) require_known("interconnect.links", *link.to);
    }
    for (const auto& [address, membership] : machine.interconnect->fabrics)
        require_known("interconnect.fabrics", address);
    for (const auto& [pair, reaches] : machine.interconnect->peer_access) {
        require_known("interconnect.peer_access", pair.first);
        require_known("interconnect.peer_access", pair.second);
    }
}

void check_upstreams(const Health& health) {
    for (const auto& [address, device] : health.pci) {
        std::size_t depth = 0;
        for (auto above = device.upstream; above; above = health.pci.at(*above).upstream) {
            if (!health.pci.contains(*above)) {
                throw Error(EINVAL, "machine.health.pci lacks {}, which is upstream of {}",
                            above->text(), address.text());
            }
            if (++depth > Tree::max_depth) {
                throw Error(EINVAL, "machine.health.pci.{} is below itself, or nested too deep",
                            address.text());
            }
        }
    }
}

}  // namespace

std::vector<Node> nodes_of(const Tree& tree) {
    std::vector<Node> nodes;
    for (NodeId node = 0; node < tree.size(); ++node) nodes.push_back(tree[node]);
    return nodes;
}

Machine checked_machine(std::vector<Node> nodes, Machine machine) {
    machine.tree = tree_of(std::move(nodes));
    check_numa_nodes(machine);
    check_accelerators(machine);
    check_nics(machine);
    if (machine.health) check_upstreams(*machine.health);

    // normalize() would break ties by name, and a stand-in may sort otherwise than the name did.
    std::vector<Nic> nics = std::exchange(machine.nics, {});
    machine.normalize();
    const auto order = [](const Nic& nic) {
        return std::tuple(!nic.pci, nic.pci, nic.port, nic.backing);
    };
    if (!std::ranges::is_sorted(nics, {}, order)) std::ranges::stable_sort(nics, {}, order);
    machine.nics = std::move(nics);

    check_accelerator_references(machine);
    return machine;
}

}  // namespace ft
