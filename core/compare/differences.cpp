#include "core/compare/differences.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "core/compare/connections.hpp"
#include "core/compare/properties.hpp"

namespace ft {
namespace {

/// What a fact is on a machine that does not state it.
Fact unstated(const Fact& fact) {
    if (fact.otherwise != nullptr) return {fact.property, fact.otherwise, fact.nature};
    return {.property = fact.property,
            .value = "",
            .nature = fact.nature,
            .obstacle = Obstacle::one_side};
}

/// Each property that either side states, as it is on both.
std::vector<std::pair<Fact, Fact>> pair_facts(const Subject& a, const Subject& b) {
    std::vector<std::pair<Fact, Fact>> pairs;
    pairs.reserve(a.facts.size());
    for (const Fact& fact : a.facts) {
        const Fact* const other = b.find(fact.property);
        pairs.emplace_back(fact, other != nullptr ? *other : unstated(fact));
    }
    for (const Fact& fact : b.facts) {
        if (a.find(fact.property) == nullptr) pairs.emplace_back(unstated(fact), fact);
    }
    return pairs;
}

/// Why two facts cannot be compared. Nothing if they can.
std::optional<Obstacle> obstacle_between(const Fact& a, const Fact& b) {
    if (a.obstacle == b.obstacle) return a.obstacle;
    return std::min(a.obstacle.value_or(Obstacle::one_side),
                    b.obstacle.value_or(Obstacle::one_side));
}

/// A switch's port is unknown only where the switch is.
bool is_worth_a_gap(const Fact& fact) {
    return fact.nature != Nature::consequence && fact.nature != Nature::name &&
           fact.property != switch_port_property;
}

/// `by_subnet` tells whether a filter names this very NIC on only one of the machines.
bool follows_filters(SubjectKind kind, const Fact& fact, bool by_subnet) {
    if (kind == SubjectKind::machine)
        return fact.property == "network" || fact.property == "provider";
    return fact.nature == Nature::consequence || (by_subnet && fact.property == usability);
}

/// A filter by subnet names other NICs where the subnets are placeholders, or another rack's.
bool is_filtered_by_subnet(const Subject& a, const Subject& b) {
    const Fact* const in_a = a.find(subnet_property);
    const Fact* const in_b = b.find(subnet_property);
    return a.label.filtered != b.label.filtered && in_a != nullptr && in_b != nullptr &&
           (in_a->value != in_b->value || in_a->obstacle);
}

class Comparer {
public:
    Comparer(const Inventory& a, const Inventory& b) : a_(a), b_(b) {
        for (const auto& [key, subject] : a) {
            const auto other = b.find(key);
            if (other != b.end() && is_filtered_by_subnet(subject, other->second))
                filters_disagree_ = true;
        }
    }

    Comparison take() && {
        auto in_a = a_.begin();
        auto in_b = b_.begin();
        while (in_a != a_.end() || in_b != b_.end()) {
            if (in_b == b_.end() || (in_a != a_.end() && in_a->first < in_b->first)) {
                add_lone(*in_a++, Trend::worse);
            } else if (in_a == a_.end() || in_b->first < in_a->first) {
                add_lone(*in_b++, Trend::better);
            } else {
                add_shared(in_a->first, in_a->second, in_b->second);
                ++in_a;
                ++in_b;
            }
        }
        if (filters_disagree_) result_.gaps.push_back({{}, "rails", Obstacle::filter});
        // Without health facts on one side, there is no use in naming each.
        if (std::ranges::count(result_.gaps, Obstacle::no_health, &Gap::obstacle) > 0) {
            std::erase_if(result_.gaps,
                          [](const Gap& gap) { return gap.obstacle == Obstacle::one_side; });
        }
        compare_connections(connections_of(a_), connections_of(b_), result_);
        return std::move(result_);
    }

private:
    void add_lone(const Inventory::value_type& entry, Trend trend) {
        if (!entry.second.missed) return;
        SubjectLabel label = entry.second.label;
        label.filtered = label.filtered && !filters_disagree_;
        const bool is_lost = trend == Trend::worse;
        result_.differences.push_back({entry.first, std::move(label), presence,
                                       is_lost ? "yes" : "no", is_lost ? "no" : "yes",
                                       Nature::amount, trend});
    }

    void add_shared(const SubjectKey& key, const Subject& a, const Subject& b) {
        if (key.kind == SubjectKind::nic && !a.missed && !b.missed) return;
        const bool by_subnet = is_filtered_by_subnet(a, b);
        SubjectLabel label = a.label;
        label.filtered = b.label.filtered && (a.label.filtered || by_subnet);
        const std::size_t first = result_.differences.size();
        std::vector<Gap> gaps;
        for (const auto& [in_a, in_b] : pair_facts(a, b)) {
            if (filters_disagree_ && follows_filters(key.kind, in_a, by_subnet)) continue;
            if (const auto obstacle = obstacle_between(in_a, in_b)) {
                if (is_worth_a_gap(in_a)) gaps.push_back({label, in_a.property, *obstacle});
            } else if (in_a.nature != Nature::connection) {
                add_change(key, label, in_a, in_b);
            }
        }
        const std::span<Difference> own = std::span(result_.differences).subspan(first);
        mark_consequences(own);
        // What is lost takes facts with it, as a port that is down has no speed.
        const bool has_changed = std::ranges::any_of(
            own, [](const Difference& one) { return one.nature == Nature::amount; });
        for (Gap& gap : gaps) {
            if (!has_changed || gap.obstacle != Obstacle::one_side)
                result_.gaps.push_back(std::move(gap));
        }
    }

    void add_change(const SubjectKey& key, const SubjectLabel& label, const Fact& a,
                    const Fact& b) {
        if (a.value == b.value) return;
        const bool alike = a.text() == b.text();  // one name at two addresses
        Trend trend = Trend::other;
        if (a.amount != b.amount) trend = b.amount < a.amount ? Trend::worse : Trend::better;
        result_.differences.push_back({key, label, a.property, alike ? a.value : a.text(),
                                       alike ? b.value : b.text(), a.nature, trend});
    }

    /// A port that is down has no use, MTU or GID, and one that is too slow is no rail.
    static void mark_consequences(std::span<Difference> of_one_nic) {
        const auto is_worse = [&](std::string_view property) {
            const auto found = std::ranges::find(of_one_nic, property, &Difference::property);
            return found != of_one_nic.end() && found->trend == Trend::worse;
        };
        const bool one_is_down =
            std::ranges::count(of_one_nic, port_state, &Difference::property) > 0;
        const bool is_slower = is_worse("speed") || is_worse("pcie");
        for (Difference& one : of_one_nic) {
            const PropertyRow* const row = find_property_row(one.property);
            const bool is_of_port = row != nullptr && row->check == "port";
            if ((one_is_down && is_of_port && one.property != port_state) ||
                (is_slower && one.property == usability))
                one.nature = Nature::consequence;
        }
    }

    const Inventory& a_;
    const Inventory& b_;
    bool filters_disagree_ = false;
    Comparison result_;
};

}  // namespace

Comparison compare(const Inventory& a, const Inventory& b) { return Comparer(a, b).take(); }

Json differences_json(const std::vector<Difference>& found) {
    Json list = Json::array();
    for (const Difference& difference : found) {
        list.push_back({{"kind", name_of(difference.subject.kind)},
                        {"id", json_of(difference.subject.id)},
                        {"property", difference.property},
                        {"a", difference.a},
                        {"b", difference.b}});
    }
    return list;
}

}  // namespace ft
