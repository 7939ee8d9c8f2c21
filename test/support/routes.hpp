#pragma once

#include <fmt/format.h>

#include "test/support/test_machine.hpp"
#include "topo/model/route.hpp"

namespace ft::test {

/// From one accelerator to each: "direct xgmi x2 hops=1 800 peer".
inline Names routes_from(const Machine& machine, const Interconnect& interconnect,
                         AcceleratorId source = 0) {
    Names lines;
    for (const Route& route : Router(machine, interconnect).from(source)) {
        std::string& line = lines.emplace_back(name_of(route.reach));
        if (route.kind) line += fmt::format(" {}", name_of(*route.kind));
        if (route.count) line += fmt::format(" x{}", *route.count);
        if (route.kind)
            line += fmt::format(" hops={} {}", route.hops,
                                route.bandwidth ? route.bandwidth->gbps_text() : "?");
        if (route.peer_access && route.reach != PeerReach::same_device)
            line += *route.peer_access ? " peer" : " barred";
    }
    return lines;
}

inline Names routes_from(const Machine& machine, AcceleratorId source = 0) {
    return routes_from(machine, machine.interconnect.value(), source);
}

}  // namespace ft::test
