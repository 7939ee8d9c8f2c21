#include "core/compare/differences.hpp"

namespace ft {
namespace {

Difference difference_in(const Inventory::value_type& entry, const Fact& a, const Fact& b) {
    const auto& [kind, length, id] = entry.first;
    const bool alike = a.text() == b.text();  // one name at two addresses
    return {name_of(kind),
            id,
            entry.second.label,
            a.property,
            alike ? a.value : a.text(),
            alike ? b.value : b.text(),
            a.nature,
            b.amount < a.amount};
}

Fact unstated(const Fact& fact) { return {fact.property, fact.otherwise, fact.nature}; }

void compare_facts(const Inventory::value_type& entry, const Subject& b,
                   std::vector<Difference>& found) {
    const Subject& a = entry.second;
    for (const Fact& fact : a.facts) {
        const Fact* const other = b.find(fact.property);
        if (other == nullptr && fact.otherwise != nullptr) {
            found.push_back(difference_in(entry, fact, unstated(fact)));
        } else if (other != nullptr && other->value != fact.value) {
            found.push_back(difference_in(entry, fact, *other));
        }
    }
    for (const Fact& fact : b.facts) {
        if (fact.otherwise != nullptr && a.find(fact.property) == nullptr)
            found.push_back(difference_in(entry, unstated(fact), fact));
    }
}

}  // namespace

std::vector<Difference> differences(const Inventory& a, const Inventory& b) {
    const Fact present{presence, "yes", Nature::amount, 1};
    const Fact absent{presence, "no", Nature::amount, 0};
    std::vector<Difference> found;
    auto in_a = a.begin();
    auto in_b = b.begin();
    while (in_a != a.end() || in_b != b.end()) {
        if (in_b == b.end() || (in_a != a.end() && in_a->first < in_b->first)) {
            if (in_a->second.missed) found.push_back(difference_in(*in_a, present, absent));
            ++in_a;
        } else if (in_a == a.end() || in_b->first < in_a->first) {
            if (in_b->second.missed) found.push_back(difference_in(*in_b, absent, present));
            ++in_b;
        } else {
            if (in_a->second.missed || in_b->second.missed ||
                std::get<SubjectKind>(in_a->first) != SubjectKind::nic)
                compare_facts(*in_a, in_b->second, found);
            ++in_a;
            ++in_b;
        }
    }
    return found;
}

std::vector<Difference> differences(const Topology& a, const Topology& b) {
    return differences(inventory_of(a), inventory_of(b));
}

Json differences_json(const std::vector<Difference>& found) {
    Json list = Json::array();
    for (const Difference& difference : found) {
        list.push_back({{"kind", difference.kind},
                        {"id", json_of(difference.id)},
                        {"property", difference.property},
                        {"a", difference.a},
                        {"b", difference.b}});
    }
    return list;
}

}  // namespace ft
