// Sorts the captures of many machines into groups of like ones, and holds them against the largest.
#pragma once

#include <string>
#include <vector>

#include "core/compare/differences.hpp"

namespace ft {

struct FleetGroup {
    std::vector<std::string> files{};       ///< In the order given.
    std::vector<Difference> differences{};  ///< `a` is the largest group's. That group has none.
};

struct UnreadFile {
    std::string file;
    std::string error;  ///< It names the file.
};

struct Fleet {
    std::vector<FleetGroup> groups{};  ///< The largest first; of equal ones, the first given.
    std::vector<UnreadFile> unread{};
};

/// Opens each file with the filters and the overlay of `request`. The time is linear in the files,
/// and the memory in the kinds of machine among them. Throws an Error only for a bad request.
Fleet survey_fleet(const std::vector<std::string>& files, Request request);

/// An object with `groups` and `unread`.
Json fleet_json(const Fleet& fleet);

}  // namespace ft
