// The names of the facts that some code treats apart, and the check of `doctor` that each belongs
// to.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/compare/inventory.hpp"

namespace ft {

inline constexpr const char* presence = "present";
inline constexpr const char* memlock_limit = "memlock";
inline constexpr const char* port_state = "state";
inline constexpr const char* usability = "usable";
inline constexpr const char* driver_listing = "known to its driver";
inline constexpr const char* subnet_property = "subnet";
inline constexpr const char* switch_property = "switch";
inline constexpr const char* switch_port_property = "switch port";

// No check has these facts, but `--skip` takes their names too.
inline constexpr const char* connection_facts = "connections";
inline constexpr const char* version_facts = "versions";

struct PropertyRow {
    std::string_view prefix;
    std::string_view check;  ///< The name by which `--skip` leaves the property out.
    bool is_judged = true;   ///< Whether that check finds a fault in it without a good machine.
};

/// Null for a property that cannot be skipped.
const PropertyRow* find_property_row(std::string_view property) noexcept;

void drop_skipped(Inventory& inventory, const std::set<std::string>& checks);

}  // namespace ft
