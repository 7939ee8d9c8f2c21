#include "topo/plan/flow.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "topo/plan/ways.hpp"

namespace ft {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();
/// Less than this is rounding.
constexpr double negligible_mbps = 0.01;
/// A NIC that would carry less than this part of what another does is not worth a connection.
constexpr double least_part = 0.001;
/// Real machines have a few different rates. Past this many, the faster senders stay at the last.
constexpr int most_levels = 64;

/// A port's link ends at the device below it, on the way to `leaf`.
NodeId lower_end(const Tree& tree, NodeId place, NodeId leaf) {
    if (tree[place].kind != NodeKind::port) return place;
    while (leaf != place && tree[leaf].parent != place) leaf = tree[leaf].parent;
    return leaf;
}

}  // namespace

Flow::Flow(const Machine& machine, const Plan& plan)
    : machine_(machine),
      plan_(plan),
      hop_ids_(2 * std::size_t{machine.tree.size()} + machine.nics.size(), none) {
    for (const NicUse& use : plan.nics) {
        if (use.usable()) fastest_ = std::max(fastest_, use.bandwidth);
    }
    const std::size_t usual_hops = machine.tree.size() + machine.nics.size();
    hops_.reserve(usual_hops);
    passages_.reserve(4 * machine.accelerators.size());
    homes_.reserve(machine.accelerators.size());
    touched_.reserve(usual_hops);
    journal_.reserve(usual_hops);
}

/// A NIC of unknown speed counts as the fastest.
double Flow::mbps_of(std::optional<Bandwidth> bandwidth) const {
    const Bandwidth known = bandwidth.value_or(fastest_.value_or(Bandwidth::mbps(100'000)));
    return static_cast<double>(std::max<std::uint64_t>(known.in_mbps(), 1));
}

Flow::HopId Flow::add(double capacity, HopId parent, bool is_end) {
    hops_.push_back({capacity, parent, is_end, !is_end, false, capacity});
    return static_cast<HopId>(hops_.size() - 1);
}

Flow::HopId Flow::link(NodeId place, bool upwards) {
    HopId& id = hop_ids_[2 * std::size_t{place} + (upwards ? 1 : 0)];
    if (id != none) return id;
    const Node& node = machine_.tree[place];
    const HopId parent = upwards || place == Tree::root ? none : link(node.parent, false);
    // Where no NIC's speed is known, the links say nothing about how to divide among them.
    return id = add(node.link && fastest_ ? mbps_of(node.link) : no_limit, parent, upwards);
}

Flow::HopId Flow::port(NicId id) {
    HopId& hop = hop_ids_[2 * std::size_t{machine_.tree.size()} + id];
    if (hop != none) return hop;
    // A NIC's bandwidth has its own link in it. Its function needs a hop only if it can be a home.
    NodeId above = entry_of(machine_, id);
    if (machine_.tree[above].kind == NodeKind::function && plan_.nics[id].role != Role::own)
        above = machine_.tree[above].parent;
    hop = add(mbps_of(plan_.nics[id].bandwidth), link(above, false), true);
    return hop;
}

void Flow::open_nics(const std::vector<NicId>& nics) {
    for (const NicId id : nics) {
        const HopId hop = port(id);
        hops_[hop].is_open = true;
    }
}

void Flow::add_sender(NodeId from, NodeId home) {
    for_each_link(machine_.tree, from, home, [&](NodeId place, bool upwards) {
        passages_.push_back({homes_.size(), link(place, upwards), 1});
    });
    homes_.push_back(link(home, false));
}

void Flow::add_sender(NodeId from, const MemoryRails& fixed) {
    for (std::size_t at = 0; at < fixed.rails.size(); ++at) {
        const auto pass = [&](HopId hop) {
            passages_.push_back({homes_.size(), hop, fixed.weights[at]});
        };
        for_each_link(machine_.tree, from, entry_of(machine_, fixed.rails[at]),
                      [&](NodeId place, bool upwards) { pass(link(place, upwards)); });
        pass(port(fixed.rails[at]));
    }
    homes_.push_back(none);
}

/// Gives the rising senders `level`. Returns it if that fits, and else a lower level that is still
/// no less than the highest that fits. The room is concave in the level, so a few calls find that.
double Flow::highest_level(double level, const std::vector<bool>& rising,
                           std::vector<double>& rates) {
    for (Hop& hop : hops_) {
        hop.left = {hop.capacity};
        hop.below = {hop.is_end ? no_limit : 0};
    }
    const auto load = [&](Spare& spare, std::size_t sender, double part) {
        if (rising[sender]) rates[sender] = level;
        spare.mbps -= part * rates[sender];
        spare.slope += rising[sender] ? part : 0;
    };
    for (const auto& [sender, hop, part] : passages_) load(hops_[hop].left, sender, part);
    for (std::size_t sender = 0; sender < homes_.size(); ++sender) {
        if (homes_[sender] != none) load(hops_[homes_[sender]].below, sender, 1);
    }
    double lower = level;
    for (std::size_t at = hops_.size(); at-- > 0;) {
        Hop& hop = hops_[at];
        const Spare room = hop.left.mbps < hop.below.mbps ? hop.left : hop.below;
        hop.room = std::max(room.mbps, 0.0);
        if (room.mbps < -negligible_mbps / 16 && room.slope > 0)
            lower = std::min(lower, level + room.mbps / room.slope);
        if (hop.parent == none || !hop.is_open) continue;
        hops_[hop.parent].below.mbps += room.mbps;
        hops_[hop.parent].below.slope += room.slope;
    }
    return lower;
}

/// Returns whether some sender can still go faster.
bool Flow::stop_blocked_senders(std::vector<bool>& rising) const {
    // A hop is tight if it has nothing to spare, or if a tight one above needs all that it has.
    std::vector<bool> tight(hops_.size());
    const auto is_needed_above = [&](const Hop& hop) {
        return hop.is_open && hop.parent != none && tight[hop.parent];
    };
    for (std::size_t at = 0; at < hops_.size(); ++at) {
        const Hop& hop = hops_[at];
        tight[at] = hop.below.mbps <= negligible_mbps ||
                    (is_needed_above(hop) && hop.below.mbps <= hop.left.mbps + negligible_mbps);
    }
    for (const Passage& passage : passages_) {
        const Hop& hop = hops_[passage.hop];
        if (hop.left.mbps <= negligible_mbps ||
            (is_needed_above(hop) && hop.left.mbps <= hop.below.mbps + negligible_mbps))
            rising[passage.sender] = false;
    }
    for (std::size_t sender = 0; sender < homes_.size(); ++sender) {
        if (homes_[sender] != none && tight[homes_[sender]]) rising[sender] = false;
    }
    return std::ranges::find(rising, true) != rising.end();
}

std::vector<double> Flow::find_rates() {
    std::vector<double> rates(homes_.size());
    std::vector<bool> rising(homes_.size(), true);
    const double all_nics = mbps_of(std::nullopt) * static_cast<double>(machine_.nics.size());
    for (int levels = 0; levels < most_levels; ++levels) {
        for (double tried = no_limit, level = all_nics; level < tried;)
            level = highest_level(tried = level, rising, rates);
        if (!stop_blocked_senders(rising)) break;
    }
    return rates;
}

bool Flow::reserve(NodeId home, NicId id, double mbps) {
    const HopId top = link(home, false);
    const HopId end = port(id);
    for (HopId hop = end; hop != top; hop = hops_[hop].parent) {
        // Rounding must not make two Gen4 links more than one Gen5 link.
        if (hops_[hop].room * (1 + least_part) < mbps) return false;
    }
    for (HopId hop = end; hop != top; hop = hops_[hop].parent) use(hop, mbps);
    return true;
}

void Flow::use(HopId id, double mbps) {
    Hop& hop = hops_[id];
    journal_.emplace_back(id, hop.room);
    hop.room = std::max(hop.room - mbps, 0.0);
}

double Flow::send(NodeId home, const std::vector<NicId>& nics, double mbps, MemoryRails& carried) {
    // Here `below` gathers the room beyond a hop, and `left` becomes what goes through it.
    const HopId top = link(home, false);
    touched_.clear();
    for (const NicId id : nics) {
        for (HopId at = port(id); at != top && !hops_[at].is_touched; at = hops_[at].parent) {
            Hop& hop = hops_[touched_.emplace_back(at)];
            hop.is_touched = true;
            hop.below = {hop.is_end ? no_limit : 0};
        }
    }
    std::ranges::sort(touched_);
    hops_[top].below = {};
    for (std::size_t at = touched_.size(); at-- > 0;) {
        Hop& hop = hops_[touched_[at]];
        hop.left = {std::min(hop.room, hop.below.mbps)};
        hops_[hop.parent].below.mbps += hop.left.mbps;
    }
    hops_[top].left = {std::min(mbps, hops_[top].below.mbps)};
    for (const HopId id : touched_) {
        Hop& hop = hops_[id];
        const Hop& parent = hops_[hop.parent];
        if (hop.left.mbps > 0) hop.left.mbps *= parent.left.mbps / parent.below.mbps;
        hop.is_touched = false;
        use(id, hop.left.mbps);
    }

    const auto flow_to = [&](NicId id) { return hops_[port(id)].left.mbps; };
    const double least = least_part * flow_to(std::ranges::max(nics, {}, flow_to));
    carried.rails = nics;
    std::erase_if(carried.rails, [&](NicId id) { return flow_to(id) <= least; });
    double total = 0;
    for (const NicId id : carried.rails) total += flow_to(id);
    carried.weights.resize(carried.rails.size());
    std::ranges::transform(carried.rails, carried.weights.begin(),
                           [&](NicId id) { return flow_to(id) / total; });
    return total;
}

void Flow::undo() {
    for (; !journal_.empty(); journal_.pop_back())
        hops_[journal_.back().first].room = journal_.back().second;
}

MemoryRails Flow::by_rate(NodeId from, std::vector<NicId> nics) const {
    MemoryRails result{std::move(nics)};
    result.weights.reserve(result.rails.size());
    double total = 0;
    for (const NicId id : result.rails)
        total += result.weights.emplace_back(mbps_of(rail_rate(machine_, plan_, from, id)));
    for (double& weight : result.weights) weight /= total;
    return result;
}

void Flow::for_each_hop(AcceleratorId id, const HopVisitor& visit) {
    const AcceleratorRails& own = plan_.accelerators[id];
    const NodeId from = machine_.accelerators[id].node;
    for (std::size_t at = 0; at < own.rails.size(); ++at) {
        const double mbps = own.weights[at] * static_cast<double>(own.rate.in_mbps());
        const NicId nic = own.rails[at];
        const NodeId entry = entry_of(machine_, nic);
        const auto surveyed = plan_.nics[nic].surveyed_rate;
        const auto line_rate = surveyed ? surveyed : machine_.nics[nic].line_rate;
        const bool by_link =
            !line_rate || (plan_.nics[nic].bandwidth < line_rate && machine_.tree[entry].link);
        // On a tie, a link on the way up is named before a NIC, and that before a link on the way
        // down.
        visit(port(nic), mbps, {nic, by_link ? std::optional(entry) : std::nullopt}, 1);
        for_each_link(machine_.tree, from, entry, [&](NodeId place, bool upwards) {
            const NodeId end = lower_end(machine_.tree, place, upwards ? from : entry);
            visit(link(place, upwards), mbps, {.link = end}, upwards ? 2 : 0);
        });
    }
}

std::optional<Bottleneck> Flow::bottleneck_of(AcceleratorId id) {
    struct FullHop {
        Bottleneck what;
        int precedence;
        double mbps = 0;
    };
    std::map<HopId, FullHop> full;
    for_each_hop(id, [&](HopId hop, double mbps, Bottleneck what, int precedence) {
        if (hops_[hop].room > 2 * least_part * hops_[hop].capacity) return;
        what.capacity = Bandwidth::mbps(static_cast<std::uint64_t>(hops_[hop].capacity));
        full.try_emplace(hop, FullHop{what, precedence}).first->second.mbps += mbps;
    });
    if (full.empty()) return std::nullopt;
    const auto rank = [](const auto& entry) {
        return std::pair(std::llround(entry.second.mbps), entry.second.precedence);
    };
    Bottleneck worst = std::ranges::max_element(full, {}, rank)->second.what;
    for (const auto& [hop, other] : full) {
        if (worst.nic && other.what.nic && other.what.nic != worst.nic) ++worst.other_full_nics;
    }
    return worst;
}

std::vector<std::optional<Bottleneck>> Flow::bottlenecks(const Machine& machine, const Plan& plan) {
    Flow flow(machine, plan);
    std::vector<std::optional<Bottleneck>> result(plan.accelerators.size());
    for (AcceleratorId id = 0; id < result.size(); ++id) {
        if (!plan.serves(id)) continue;
        flow.for_each_hop(id,
                          [&](HopId hop, double mbps, auto&&...) { flow.hops_[hop].room -= mbps; });
    }
    for (AcceleratorId id = 0; id < result.size(); ++id) {
        if (plan.accelerators[id].expected) result[id] = flow.bottleneck_of(id);
    }
    return result;
}

}  // namespace ft
