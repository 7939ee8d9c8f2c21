#pragma once

#include <string>
#include <vector>

#include "core/compare/inventory.hpp"
#include "core/json.hpp"

namespace ft {

struct Difference {
    const char* kind;      ///< The name of a SubjectKind.
    std::string id;        ///< The same on both machines: an address, a name or a number.
    SubjectLabel label;    ///< As the first machine that has the thing calls it.
    std::string property;  ///< `presence` where one machine lacks the thing.
    std::string a;
    std::string b;
    Nature nature = Nature::amount;
    bool is_less = false;  ///< Of an amount: whether `b` has less.
};

inline constexpr const char* presence = "present";

/// Devices are matched by address and port. A fact that only one side knows is no difference.
std::vector<Difference> differences(const Inventory& a, const Inventory& b);
std::vector<Difference> differences(const Topology& a, const Topology& b);

/// A list of objects with `kind`, `id`, `property`, `a` and `b`.
Json differences_json(const std::vector<Difference>& found);

}  // namespace ft
