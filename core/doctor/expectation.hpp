#pragma once

#include <vector>

#include "core/doctor/diagnose.hpp"
#include "core/doctor/facts.hpp"

namespace ft::doctor {

/// Holds a machine, which has its facts, against `options.expected`. Lost devices come first.
/// `own` has the findings of examine(). Of two findings that tell one fault, one there or in the
/// result is marked as a repeat.
std::vector<Finding> check_expectation(const Topology& topology, const DiagnoseOptions& options,
                                       const Unfinished& unfinished, std::vector<Finding>& own);

}  // namespace ft::doctor
