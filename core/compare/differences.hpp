#pragma once

#include <string>
#include <vector>

#include "core/compare/inventory.hpp"
#include "core/json.hpp"

namespace ft {

/// What the second machine's value is, beside the first's.
enum class Trend { worse, other, better };

struct Difference {
    SubjectKey subject;
    SubjectLabel label;    ///< As the first machine that has the thing calls it.
    std::string property;  ///< `presence` where one machine lacks the thing.
    std::string a;
    std::string b;
    Nature nature = Nature::amount;
    Trend trend = Trend::other;
    std::string note{};  ///< Of a connection: "mlx5_5 belongs there".
};

/// A fact that could not be compared.
struct Gap {
    SubjectLabel label;
    std::string property;
    Obstacle obstacle;
};

struct Comparison {
    std::vector<Difference> differences{};
    std::vector<Gap> gaps{};
};

/// Devices are matched by address and port. connections.hpp says how their connections are
/// compared.
Comparison compare(const Inventory& a, const Inventory& b);

/// A list of objects with `kind`, `id`, `property`, `a` and `b`.
Json differences_json(const std::vector<Difference>& found);

}  // namespace ft
