#include "topo/model/route.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace ft {
namespace {

/// Unknown if either is.
template <typename Value>
std::optional<Value> narrower(std::optional<Value> a, std::optional<Value> b) {
    return a && b ? std::min(a, b) : std::nullopt;
}

bool is_better(const Route& a, const Route& b) {
    const auto merit = [](const Route& route) {
        const bool one_step = route.reach != PeerReach::indirect;
        return std::tuple(one_step, one_step && route.kind == LinkKind::ualink,
                          -static_cast<int>(route.hops), route.bandwidth);
    };
    return merit(a) > merit(b);
}

Route pcie_route(const Tree& tree, NodeId a, NodeId b) {
    Route route;
    const NodeId meeting = tree.common_ancestor(a, b);
    for (NodeId node : {a, b}) {
        for (; node != meeting; node = tree[node].parent) {
            // A port is the upper end of the link that the node below it stands for.
            if (tree[node].kind != NodeKind::function && tree[node].kind != NodeKind::pci_switch)
                continue;
            ++route.hops;
            route.bandwidth = lower_known(route.bandwidth, tree[node].link);
        }
    }
    return route;
}

}  // namespace

const char* name_of(PeerReach reach) noexcept {
    constexpr std::array names{"same", "direct", "switch", "indirect", "pcie", "unknown"};
    return names[static_cast<std::size_t>(reach)];
}

Router::Router(const Machine& machine, const Interconnect& interconnect)
    : machine_(machine), interconnect_(interconnect), edges_(machine.accelerators.size()) {
    const auto tell_of = [&](PciAddress address) {
        if (const auto id = machine.find_accelerator(address))
            told_.insert(machine.accelerators[*id].vendor);
    };
    for (const Link& link : interconnect.links) tell_of(link.from);
    for (const auto& [address, membership] : interconnect.fabrics) tell_of(address);
    for (const auto& [pair, reaches] : interconnect.peer_access) tell_of(pair.first);

    // Switches of one kind are one set, unless the driver puts their GPUs in different fabrics.
    std::map<std::pair<LinkKind, FabricId>, std::uint32_t> switches;
    for (const Link& link : interconnect.links) {
        const auto from = machine.find_accelerator(link.from);
        if (!from) continue;
        if (link.to) {
            const auto to = machine.find_accelerator(*link.to);
            if (!to) continue;
            // A file lists only the links of the GPUs that its job used.
            edges_[*from].push_back({*to, &link});
            edges_[*to].push_back({*from, &link});
            continue;
        }
        const auto member = interconnect.fabrics.find(link.from);
        const FabricId fabric =
            member != interconnect.fabrics.end() ? member->second.id : FabricId();
        const auto [entry, is_new] = switches.try_emplace({link.kind, fabric}, edges_.size());
        if (is_new) edges_.emplace_back();
        edges_[*from].push_back({entry->second, &link});
        edges_[entry->second].push_back({*from, &link});
    }
}

Route Router::extended(const Route& route, std::uint32_t at, const Edge& edge) const {
    const Link& link = *edge.link;
    if (route.hops == 0)
        return {link.to ? PeerReach::direct : PeerReach::switched, link.kind, 1, link.count,
                link.bandwidth};
    Route longer = route;
    ++longer.hops;
    longer.count = narrower(route.count, link.count);
    longer.bandwidth = narrower(route.bandwidth, link.bandwidth);
    if (!is_switch(at)) {
        longer.reach = PeerReach::indirect;
        if (!longer.via) longer.via = at;
    }
    return longer;
}

std::vector<std::optional<Route>> Router::search(AcceleratorId source) const {
    std::vector<std::optional<Route>> best(edges_.size());
    best[source] = Route{PeerReach::same_device};
    std::vector<std::uint32_t> queue{source};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const std::uint32_t at = queue[next];
        for (const Edge& edge : edges_[at]) {
            if (edge.to == source) continue;
            const Route route = extended(*best[at], at, edge);
            std::optional<Route>& known = best[edge.to];
            if (!known) queue.push_back(edge.to);
            if (!known || is_better(route, *known)) known = route;
        }
    }
    return best;
}

std::optional<bool> Router::peer_access(AcceleratorId a, AcceleratorId b, PeerReach reach) const {
    const Accelerator& from = machine_.accelerators[a];
    const Accelerator& to = machine_.accelerators[b];
    const auto said = interconnect_.peer_access.find({from.pci, to.pci});
    if (said != interconnect_.peer_access.end()) return said->second;
    if (from.vendor != to.vendor) return false;
    return reach < PeerReach::indirect ? std::optional(true) : std::nullopt;
}

std::vector<Route> Router::from(AcceleratorId source) const {
    const std::vector<std::optional<Route>> linked = search(source);
    const NodeId start = machine_.accelerators[source].node;
    std::vector<Route> routes;
    for (AcceleratorId target = 0; target < machine_.accelerators.size(); ++target) {
        const NodeId end = machine_.accelerators[target].node;
        Route& route = routes.emplace_back(linked[target] ? *linked[target]
                                                          : pcie_route(machine_.tree, start, end));
        if (target != source) route.path = path_between(machine_.tree, start, end);
        const Vendor vendor = machine_.accelerators[target].vendor;
        if (route.reach == PeerReach::pcie && vendor == machine_.accelerators[source].vendor &&
            !interconnect_.complete && !told_.contains(vendor))
            route.reach = PeerReach::unknown;
        route.peer_access = peer_access(source, target, route.reach);
    }
    return routes;
}

}  // namespace ft
