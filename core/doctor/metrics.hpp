#pragma once

#include <string>
#include <vector>

#include "core/doctor/checks.hpp"

namespace ft::doctor {

/// Gauges in Prometheus's text format, without timestamps: the findings, and the rates and rails of
/// the machine that they were made on. `topology` is null if it could not be read.
std::string metrics_text(const std::vector<Finding>& findings, const Topology* topology);

}  // namespace ft::doctor
