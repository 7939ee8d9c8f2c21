#include "core/matrix.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/wording.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

std::string stem_for(const Route& route) {
    if (route.reach == PeerReach::indirect) return fmt::format("HOP{}", route.hops);
    constexpr std::array stems{"NV", "XG", "UA"};  // by LinkKind
    const std::string stem = stems.at(static_cast<std::size_t>(route.kind.value()));
    if (route.reach == PeerReach::switched) return stem + "S";
    return route.count ? stem + std::to_string(*route.count) : stem;
}

std::string route_meaning(const Route& route) {
    std::string how = "direct";
    if (route.reach == PeerReach::switched) how = "through a switch";
    if (route.reach == PeerReach::indirect)
        how = fmt::format("through another accelerator, {} hops", route.hops);
    return fmt::format("{}, {}{}, {} Gb/s", title_of(route.kind.value()), how,
                       route.count ? ", " + counted(*route.count, "link") : "",
                       route.bandwidth ? route.bandwidth->gbps_text() : "?");
}

}  // namespace

NicCell nic_cell(const Topology& topology, AcceleratorId accelerator, NicId nic) {
    const Machine& machine = topology.machine;
    return {path_to(machine, machine.accelerators[accelerator].node, nic),
            std::ranges::binary_search(topology.plan.accelerators[accelerator].rails, nic)};
}

Router router_of(const Topology& topology) { return {topology.machine, topology.interconnect()}; }

std::string RouteWords::word_for(const Route& route) {
    if (route.reach == PeerReach::same_device) return "-";
    const std::string mark = route.peer_access == false ? std::string{denied_sign.letter} : "";
    barred_ = barred_ || !mark.empty();
    if (route.reach >= PeerReach::pcie) {
        const std::string path = route.path ? name_of(*route.path) : "?";
        unknown_ = unknown_ || route.reach == PeerReach::unknown;
        return route.reach == PeerReach::unknown ? pcie_only_sign.letter + path : path + mark;
    }
    const auto [entry, is_new] = words_.try_emplace(route_meaning(route));
    if (is_new) {
        const std::string stem = stem_for(route);
        const std::size_t taken = uses_[stem]++;
        entry->second = taken == 0   ? stem
                        : taken < 26 ? stem + static_cast<char>('a' + taken)
                                     : fmt::format("{}.{}", stem, taken);
    }
    return entry->second + mark;
}

std::vector<std::pair<std::string, std::string>> RouteWords::legend() const {
    std::vector<std::pair<std::string, std::string>> lines;
    for (const auto& [meaning, word] : words_) lines.emplace_back(word, meaning);
    std::ranges::sort(lines);
    if (barred_) {
        lines.emplace_back(std::string{denied_sign.letter},
                           denied_sign.legend("no peer access to the other's memory"));
    }
    if (unknown_) {
        lines.emplace_back(
            std::string{pcie_only_sign.letter},
            pcie_only_sign.legend(
                "their links are unknown, so NVLink, xGMI or UALink may join them too"));
    }
    return lines;
}

}  // namespace ft
