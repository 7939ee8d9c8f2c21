#pragma once

#include <span>
#include <string>

#include "core/doctor/checks.hpp"
#include "core/topology.hpp"

namespace ft {

/// The machine and its plan in Graphviz's DOT, with the warnings and problems among `findings`
/// marked. In `detail`, every switch and NIC has its own box.
std::string picture(const Topology& topology, std::span<const doctor::Finding> findings,
                    bool detail);

}  // namespace ft
