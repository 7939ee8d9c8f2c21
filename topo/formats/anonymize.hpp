#pragma once

#include <string_view>

#include "topo/model/machine.hpp"

namespace ft {

/// Puts stand-ins in place of subnets, UUIDs, switches and ports, and of `host_name` and whatever
/// is spelled like a path, MAC address, GUID, UUID or IP address within any name or message.
/// Equal values stay equal and different ones different, so the plan is the same.
Machine anonymize(Machine machine, std::string_view host_name = {});

/// Whether a subnet, UUID, switch id, switch port or NIC's name is, or holds, one of anonymize()'s
/// stand-ins. Those are numbered anew in each snapshot, so they cannot be compared between two.
bool is_placeholder(std::string_view value) noexcept;

}  // namespace ft
