#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/identity.hpp"
#include "topo/model/pci_address.hpp"

namespace ft {

using NodeId = std::uint32_t;

/// From the top of a machine downwards.
enum class NodeKind {
    machine,
    package,
    numa,
    host_bridge,
    port,        ///< A root port, or a downstream port of a switch.
    pci_switch,  ///< A switch, known by its upstream port.
    function,    ///< A PCI function that is not a bridge.
};

/// A place in the machine.
struct Node {
    NodeKind kind = NodeKind::machine;
    NodeId parent = 0;
    std::optional<std::uint32_t> os_index{};  ///< Of a package or NUMA node.
    std::optional<PciAddress> address{};      ///< Unique among functions; bridges may repeat one.
    std::optional<Bandwidth> link{};          ///< Its PCIe link.
    PciIdentity identity{};
    /// Set once an overlay may have moved it: the root bus that it really has.
    std::optional<PciAddress> kept_root_bus{};

    [[nodiscard]] bool is_bridge() const noexcept {
        return kind == NodeKind::port || kind == NodeKind::pci_switch;
    }
};

/// Packages, NUMA nodes, bridges and PCI functions, each below the next larger place.
class Tree {
public:
    static constexpr NodeId root = 0;
    static constexpr std::size_t max_depth = 64;
    static constexpr std::size_t max_nodes = 65536;

    /// Throws an Error if a tree may not have that many nodes.
    static void check_size(std::size_t nodes);

    Tree() = default;
    /// The nodes must form a tree within the limits, with the root first.
    explicit Tree(std::vector<Node> nodes) noexcept : nodes_(std::move(nodes)) {}

    /// Both throw an Error past the limits.
    NodeId add(const Node& node);
    void move(NodeId node, NodeId parent);

    void reserve(std::size_t nodes) { nodes_.reserve(nodes); }
    void set_link(NodeId node, Bandwidth link) { nodes_[node].link = link; }

    const Node& operator[](NodeId node) const noexcept { return nodes_[node]; }
    [[nodiscard]] NodeId size() const noexcept { return static_cast<NodeId>(nodes_.size()); }

    [[nodiscard]] std::size_t depth(NodeId node) const noexcept;
    /// A node is within itself.
    [[nodiscard]] bool within(NodeId node, NodeId ancestor) const noexcept;
    [[nodiscard]] NodeId common_ancestor(NodeId a, NodeId b) const noexcept;
    /// The node itself or its nearest ancestor of that kind.
    [[nodiscard]] std::optional<NodeId> enclosing(NodeId node, NodeKind kind) const noexcept;

    /// The operating system's number of the NUMA node that holds `node`.
    [[nodiscard]] std::optional<std::uint32_t> numa_of(NodeId node) const noexcept;
    /// The topmost bridge above `node`: the link that its traffic to host memory must cross.
    [[nodiscard]] std::optional<NodeId> root_port(NodeId node) const noexcept;
    /// That bridge, or a node with no address and no link where there is none.
    [[nodiscard]] const Node& uplink(NodeId node) const noexcept {
        return nodes_[root_port(node).value_or(root)];
    }

    /// Device 0 of the bus at which the PCI hierarchy of `node` starts, as the kernel sees it.
    /// Nothing where the source has no host bridges.
    [[nodiscard]] std::optional<PciAddress> root_bus(NodeId node) const noexcept;
    /// Makes root_bus() keep its answer for `node` wherever it is moved.
    void keep_root_bus(NodeId node) { nodes_[node].kept_root_bus = root_bus(node); }

    /// Calls `visit` on the node and on each ancestor, ending with the root.
    template <typename Visit>
    void walk_up(NodeId node, Visit visit) const {
        for (; node != root; node = nodes_[node].parent) visit(node);
        visit(root);
    }

private:
    void check_depth(NodeId parent) const;

    std::vector<Node> nodes_{Node{}};
};

}  // namespace ft
