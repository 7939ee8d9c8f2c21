#pragma once

#include <optional>

#include "topo/model/tree.hpp"

namespace ft {

/// The words of `nvidia-smi topo -m`, nearest first.
enum class Path {
    pix,   ///< At most one PCIe switch.
    pxb,   ///< Several switches, but no host bridge.
    phb,   ///< One host bridge.
    node,  ///< Between the host bridges of a NUMA node.
    sys,   ///< Between NUMA nodes.
};

const char* name_of(Path path) noexcept;

/// Nothing where the answer depends on a NUMA node that is unknown.
std::optional<Path> path_between(const Tree& tree, NodeId a, NodeId b) noexcept;

}  // namespace ft
