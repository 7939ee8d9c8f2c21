// Puts a comparison into few words: what repeats on many devices is said once.
#pragma once

#include <string>
#include <vector>

#include "core/compare/differences.hpp"

namespace ft {

struct SummedDifference {
    std::string title;  ///< "port 0000:02:00.0 and 33 more"
    Difference first;
};

/// Lost and extra devices come first, and what merely follows from other differences last. Unless
/// `each` is set, one change on many devices becomes one entry.
std::vector<SummedDifference> sum_up(std::vector<Difference> found, bool each);

/// The properties that one obstacle kept from being compared.
struct SummedGap {
    Obstacle obstacle{};
    std::vector<std::string> properties{};
};

/// In the order of Obstacle.
std::vector<SummedGap> sum_up(const std::vector<Gap>& gaps);

/// "acs and ats (only root can read that)"
std::string gap_text(const SummedGap& gap);

/// An object with `properties` and `reason`.
Json gap_json(const SummedGap& gap);

/// How to have such facts compared. Null where nothing is amiss.
const char* cure_of(Obstacle obstacle) noexcept;

}  // namespace ft
