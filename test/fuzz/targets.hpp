#pragma once

#include <map>
#include <string>
#include <string_view>

namespace ft::test {

/// Feeds any bytes to one of our readers, and uses what it accepts. Refusing them with an Error is
/// right; anything else that leaves it is a fault.
using FuzzTarget = void (*)(std::string_view bytes);

/// Each has a folder of its name in test/fuzz/corpus, with first inputs and past findings.
const std::map<std::string, FuzzTarget>& fuzz_targets();

/// Returns whether the reader accepted them.
bool run_target(FuzzTarget target, std::string_view bytes);

/// One of the hwloc files in test/data, which stays well-formed XML whatever `edits` are.
std::string edited_hwloc_xml(std::string_view edits);

}  // namespace ft::test
