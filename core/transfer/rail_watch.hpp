#pragma once

#include <span>
#include <vector>

#include "core/topology.hpp"
#include "core/transfer/backups.hpp"
#include "topo/system/link_watch.hpp"

namespace ft {

/// A watch with a link for each NIC, by id, as the plan's provider uses that NIC.
LinkWatch watch_nics(const Topology& topology);

/// Whether a watch would call the NIC's link down now. A NIC that is not watched never is.
bool is_link_down_now(const Topology& topology, NicId id);

/// Those of `backups` that a watch would call up now, in their order. All of them in a recording.
std::vector<Backup> backups_up_now(const Topology& topology, std::span<const Backup> backups);

}  // namespace ft
