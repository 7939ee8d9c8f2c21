#pragma once

#include <vector>

#include "core/doctor/checks.hpp"

namespace ft::tools {

/// The entries of the report for people, in colour on a terminal.
void print_findings(const std::vector<doctor::Finding>& findings, bool verbose);

}  // namespace ft::tools
