// Which NICs a library takes for a value of its variable.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "topo/model/nic.hpp"

namespace ft {

/// How libfabric's verbs reads its lists, and how its cxi does.
bool selects_by_prefix(const std::string& value, const std::string& name);
bool selects_by_substring(const std::string& value, const std::string& name);

/// Nothing if the variable is no list of NICs that fabtopo can read, or if the value is empty.
std::optional<bool> selects(std::string_view variable, const std::string& value, const Nic& nic);

}  // namespace ft
