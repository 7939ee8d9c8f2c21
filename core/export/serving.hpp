// What the tables for Mooncake, SGLang and vLLM have in common.
#pragma once

#include <string>
#include <vector>

#include "core/topology.hpp"

namespace ft {

/// Throws an Error unless the rails are RDMA devices. `user` is the library that needs those.
void require_rdma_rails(const Topology& topology, const char* user);

/// The same, and also unless the kernel lists them among its verbs devices.
void require_verbs_rails(const Topology& topology, const char* user);

/// Warns if the rails are in several subnets, since Mooncake pairs any NIC with any remote one, and
/// if a filter leaves too few of them.
void warn_of_reach(const Topology& topology, std::vector<std::string>& warnings);

/// Warns if AMD's GPUs are numbered by a guess. `numbers` is what the table calls them.
void warn_of_amd_order(const Machine& machine, const char* numbers,
                       std::vector<std::string>& warnings);

}  // namespace ft
