#pragma once

#include <vector>

#include "core/doctor/diagnose.hpp"
#include "core/doctor/facts.hpp"

namespace ft::doctor {

/// Holds a machine, which has its facts, against `options.expected`. Lost devices come first.
std::vector<Finding> check_expectation(const Topology& topology, const DiagnoseOptions& options,
                                       const Unfinished& unfinished);

}  // namespace ft::doctor
