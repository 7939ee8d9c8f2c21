// What on this host will make a job slow or fail, as far as the plan tells.
#pragma once

#include <string>
#include <vector>

#include "core/export/variables.hpp"

namespace ft {

/// The same for every task of the host.
std::vector<std::string> job_hazards(const Topology& topology, Narrowing narrowing);

/// Warns if a filter makes accelerators share NICs, while others like those stay idle.
void warn_of_narrow_filter(const Topology& topology, std::vector<std::string>& warnings);

/// Whether a library that looks for RDMA ports by itself would find this one ready.
bool is_working_rdma_port(const Nic& nic);

/// "a and b", or of many "a, b, c and 5 more".
std::string few_names(const Topology& topology, const std::vector<NicId>& nics);

}  // namespace ft
