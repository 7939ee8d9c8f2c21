// Sorts the captures of many machines into models, and holds each against its model's majority.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/compare/summary.hpp"
#include "core/doctor/checks.hpp"

namespace ft {

// All lists of files are in the order given.

struct FleetGroup {
    std::vector<std::string> files{};
    std::vector<Difference> differences{};  ///< `a` is the majority's.
};

/// What `doctor` finds on just these machines.
struct FleetProblems {
    std::vector<std::string> files{};
    std::vector<doctor::Finding> findings{};
};

struct FleetGap {
    std::vector<std::string> files{};
    SummedGap gap{};
};

struct FleetModel {
    std::size_t size = 0;              ///< How many files are of this model.
    std::vector<std::string> usual{};  ///< Those that are like the majority.
    std::vector<FleetGroup> odd{};     ///< The largest first; of equal ones, the first given.
    /// Those of machines in `usual`, which no difference reveals.
    std::vector<FleetProblems> problems{};
    std::vector<FleetGap> gaps{};
};

struct UnreadFile {
    std::string file;
    std::string error;  ///< It names the file.
};

struct Fleet {
    std::vector<FleetModel> models{};  ///< The largest first.
    std::vector<UnreadFile> unread{};

    /// Whether some machine is odd or has a problem.
    [[nodiscard]] bool has_faults() const;
};

/// Opens each file with the filters and the overlay of `request`, and leaves out the checks in
/// `skip`. The time is linear in the files. Throws an Error only for a bad request.
Fleet compare_fleet(const std::vector<std::string>& files, Request request,
                    const std::set<std::string>& skip = {});

/// An object with `groups`, `problems`, `not_compared` and `unread`.
Json fleet_json(const Fleet& fleet);

}  // namespace ft
