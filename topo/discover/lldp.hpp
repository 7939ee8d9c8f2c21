// Asks lldpd, through its client lldpcli, what it has heard on each Ethernet interface.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/health.hpp"

namespace ft {

/// What `lldpcli -f json0 show neighbors` prints. It is empty where lldpcli is absent, may not be
/// run, or finds no lldpd. There is nothing if it has not ended in time, and it is then killed.
std::optional<std::string> ask_lldpd(std::chrono::milliseconds limit);

/// The neighbours in that text, sorted; none if it is no such text.
///
/// The LLDP agent in a NIC's firmware, a BMC that shares the port and a virtual machine are heard
/// too. So this leaves out whoever has one of the host's own MAC addresses, and, on an interface
/// where a bridge or router is heard, whoever is neither.
std::vector<Neighbour> read_lldp_neighbours(std::string_view text,
                                            const std::set<std::string>& own_addresses);

}  // namespace ft
