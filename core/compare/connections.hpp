// Compares where devices lead: their subnets, switches, switch ports and NVLink fabrics.
//
// Those rightly differ between racks, so another value is a difference only in three cases:
//  1. It is the value that another device has on the first machine, as after two cables are
//  swapped.
//  2. Most rails have the first machine's values, so the two stand in one rack.
//  3. In another rack, rails share a value that are apart on the first machine, or the reverse.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/compare/differences.hpp"

namespace ft {

struct Connection {
    SubjectLabel label;
    std::string value;  ///< With a line for each switch, where a bond leads to several.
    std::string text;   ///< The value as people know it.
    bool is_rail = false;
};

/// Those of one property.
using Connections = std::map<SubjectKey, Connection>;
/// By property.
using HostConnections = std::map<std::string, Connections>;

/// The facts of that nature that are known.
HostConnections connections_of(const Inventory& inventory);

/// Adds to `result`. A difference is `worse` where a rail is surely in the wrong network.
void compare_connections(const HostConnections& a, const HostConnections& b, Comparison& result);

/// Holds each host against the majority of its rack, which is the hosts whose rails share its
/// values. The time is linear in the hosts.
std::vector<Comparison> compare_connections_with_racks(const std::vector<HostConnections>& hosts);

}  // namespace ft
