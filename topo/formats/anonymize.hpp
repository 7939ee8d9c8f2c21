#pragma once

#include <string_view>

#include "topo/model/machine.hpp"

namespace ft {

/// Puts stand-ins in place of subnets, UUIDs and physical ports, and of `host_name` and whatever
/// is spelled like a path, MAC address, GUID, UUID or IP address within any name or message.
/// Equal values stay equal and different ones different, so the plan is the same.
Machine anonymize(Machine machine, std::string_view host_name = {});

}  // namespace ft
