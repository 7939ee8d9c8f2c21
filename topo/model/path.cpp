#include "topo/model/path.hpp"

#include <array>
#include <cstddef>

namespace ft {
namespace {

std::size_t switches_below(const Tree& tree, NodeId node, NodeId ancestor) noexcept {
    std::size_t count = 0;
    for (; node != ancestor; node = tree[node].parent) {
        if (tree[node].kind == NodeKind::pci_switch) ++count;
    }
    return count;
}

bool known_apart(const Tree& tree, NodeId a, NodeId b, NodeKind kind) noexcept {
    const auto around_a = tree.enclosing(a, kind);
    const auto around_b = tree.enclosing(b, kind);
    return around_a && around_b && around_a != around_b;
}

}  // namespace

const char* name_of(Path path) noexcept {
    constexpr std::array names{"PIX", "PXB", "PHB", "NODE", "SYS"};
    return names[static_cast<std::size_t>(path)];
}

std::optional<Path> path_between(const Tree& tree, NodeId a, NodeId b) noexcept {
    const NodeId meeting = tree.common_ancestor(a, b);
    const NodeKind kind = tree[meeting].kind;
    if (kind > NodeKind::host_bridge) {
        const std::size_t switches = switches_below(tree, a, meeting) +
                                     switches_below(tree, b, meeting) +
                                     (kind == NodeKind::pci_switch ? 1 : 0);
        return switches <= 1 ? Path::pix : Path::pxb;
    }
    if (kind == NodeKind::host_bridge) return Path::phb;
    if (kind == NodeKind::numa) return Path::node;
    if (known_apart(tree, a, b, NodeKind::numa) || known_apart(tree, a, b, NodeKind::package))
        return Path::sys;
    return std::nullopt;
}

}  // namespace ft
