#include "topo/plan/ways.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace ft {
namespace {

/// The link above `place`, on the way from a memory to a NIC.
struct Crossing {
    NodeId place;
    bool upwards;
};

/// Slows the NICs of a set down to what their links carry.
class LinkCaps {
public:
    LinkCaps(const Machine& machine, NodeId from, const NicAt& nic_at, std::span<double> mbps)
        : machine_(machine), from_(from), nic_at_(nic_at), mbps_(mbps) {}

    /// A link must be capped after all those beyond it. So each NIC goes back towards the memory,
    /// and stops at the first link that a later NIC crosses too.
    void apply() {
        for (std::size_t at = 0; at < mbps_.size(); ++at) {
            std::array<Crossing, 2 * (Tree::max_depth + 1)> way{};
            const std::size_t length = way_back(at, way);
            for (const Crossing& link : std::span(way).first(length)) {
                if (is_crossed_after(link, at)) break;
                cap(link, at);
            }
        }
    }

private:
    [[nodiscard]] NodeId entry(std::size_t at) const { return entry_of(machine_, nic_at_(at)); }

    [[nodiscard]] bool crosses(std::size_t at, Crossing link) const {
        return machine_.tree.within(entry(at), link.place) != link.upwards;
    }

    /// The links from the NIC to the memory. Returns their number.
    [[nodiscard]] std::size_t way_back(std::size_t at, std::span<Crossing> way) const {
        std::ptrdiff_t length = 0;
        std::ptrdiff_t downwards = 0;
        for_each_link(machine_.tree, from_, entry(at), [&](NodeId place, bool upwards) {
            *(way.begin() + length++) = {place, upwards};
            downwards += upwards ? 0 : 1;
        });
        // Both halves were visited from below, and the memory's half first.
        std::reverse(way.begin(), way.begin() + length);
        std::reverse(way.begin(), way.begin() + downwards);
        return static_cast<std::size_t>(length);
    }

    [[nodiscard]] bool is_crossed_after(Crossing link, std::size_t last) const {
        for (std::size_t at = last + 1; at < mbps_.size(); ++at) {
            if (crosses(at, link)) return true;
        }
        return false;
    }

    void cap(Crossing link, std::size_t last) {
        const auto capacity = static_cast<double>(
            std::max<std::uint64_t>(machine_.tree[link.place].link->in_mbps(), 1));
        double load = 0;
        for (std::size_t at = 0; at <= last; ++at) load += crosses(at, link) ? mbps_[at] : 0;
        if (load <= capacity) return;
        for (std::size_t at = 0; at <= last; ++at) {
            if (crosses(at, link)) mbps_[at] *= capacity / load;
        }
    }

    const Machine& machine_;
    NodeId from_;
    const NicAt& nic_at_;
    std::span<double> mbps_;
};

std::optional<Bandwidth> capped(const Tree& tree, NodeId from, NodeId entry,
                                std::optional<Bandwidth> rate) {
    if (!rate) return std::nullopt;
    for_each_link(tree, from, entry,
                  [&](NodeId place, bool) { rate = lower_known(rate, tree[place].link); });
    return rate;
}

}  // namespace

NodeId entry_of(const Machine& machine, NicId id) noexcept {
    const Nic& nic = machine.nics[id];
    NodeId entry = nic.node;
    for (const NicMember& member : nic.members) {
        const auto& address = machine.tree[member.node].address;
        if (nic.pci && address && address->slot() != nic.pci->slot())
            entry = machine.tree.common_ancestor(entry, member.node);
    }
    return entry;
}

std::optional<Path> path_to(const Machine& machine, NodeId from, NicId id) noexcept {
    return path_between(machine.tree, from, entry_of(machine, id));
}

NodeId first_limiting_place(const Tree& tree, NodeId from, NodeId meeting) noexcept {
    // An idle GPU drops to 2.5 GT/s, on its 16 or 8 lanes.
    constexpr Bandwidth idle_x16 = Bandwidth::mbps(32'000);
    constexpr Bandwidth idle_x8 = Bandwidth::mbps(16'000);
    if (tree[from].kind != NodeKind::function) return from;
    // A GPU whose data reaches the CPU over NVLink has one or two lanes to it, for control alone.
    for (NodeId up = from; up != meeting && !tree[meeting].is_bridge(); up = tree[up].parent) {
        if (tree[up].link && tree[up].link->speed_class() < idle_x8) return meeting;
    }
    const auto link = tree[from].link.value_or(Bandwidth()).speed_class();
    if (from == meeting || (link != idle_x16 && link != idle_x8)) return from;
    // A port's link is the same link, seen from its other end.
    const NodeId parent = tree[from].parent;
    return parent != meeting && tree[parent].kind == NodeKind::port ? tree[parent].parent : parent;
}

std::optional<Bandwidth> rail_rate(const Machine& machine, const Plan& plan, NodeId from,
                                   NicId id) noexcept {
    return capped(machine.tree, from, entry_of(machine, id), plan.nics[id].bandwidth);
}

std::optional<DirectWay> direct_way(const Machine& machine, const Plan& plan, NodeId from,
                                    NicId id) {
    const Nic& nic = machine.nics[id];
    if (!nic.data_direct || machine.tree[from].kind != NodeKind::function) return std::nullopt;
    const DirectWay way{path_between(machine.tree, from, *nic.data_direct),
                        capped(machine.tree, from, *nic.data_direct,
                               nic.line_rate ? nic.line_rate : plan.nics[id].bandwidth)};
    const auto ordinary = rail_rate(machine, plan, from, id);
    const bool is_better =
        way.rate != ordinary
            ? way.rate > ordinary
            : way.path && way.path < path_to(machine, from, id).value_or(Path::sys);
    return is_better ? std::optional(way) : std::nullopt;
}

bool divide_rate(const Machine& machine, const Plan& plan, std::optional<NodeId> from,
                 const NicAt& nic_at, std::span<double> mbps) {
    double fastest = 0;
    for (std::size_t at = 0; at < mbps.size(); ++at) {
        const NicId id = nic_at(at);
        const auto rate = from ? rail_rate(machine, plan, *from, id) : plan.nics[id].bandwidth;
        mbps[at] = static_cast<double>(rate.value_or(Bandwidth()).in_mbps());
        fastest = std::max(fastest, mbps[at]);
    }
    std::ranges::replace(mbps, 0.0, std::max(fastest, 1.0));
    if (fastest == 0) return false;
    if (from) LinkCaps(machine, *from, nic_at, mbps).apply();
    return true;
}

std::optional<Bandwidth> total_rate(const Machine& machine, const Plan& plan, NodeId from,
                                    const std::vector<NicId>& nics) {
    if (!std::ranges::all_of(nics, [&](NicId id) { return plan.nics[id].bandwidth.has_value(); }))
        return std::nullopt;
    std::vector<double> mbps(nics.size());
    divide_rate(
        machine, plan, from, [&](std::size_t at) { return nics[at]; }, mbps);
    return Bandwidth::mbps(
        static_cast<std::uint64_t>(std::llround(std::accumulate(mbps.begin(), mbps.end(), 0.0))));
}

bool is_pcie_rate_only(const Machine& machine, const Plan& plan, NicId id) noexcept {
    return plan.nics[id].bandwidth && !machine.nics[id].line_rate && !plan.nics[id].surveyed_rate;
}

}  // namespace ft
