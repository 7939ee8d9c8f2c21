#include "core/transfer/rail_watch.hpp"

#include <utility>
#include <vector>

namespace ft {
namespace {

/// A NIC may have been excluded because touching it hangs.
bool is_watched(const NicUse& use) {
    return use.verdict != Verdict::filtered && use.verdict != Verdict::unopenable;
}

WatchedLink watched_link_of(const Nic& nic, const NicUse& use) {
    if (!is_watched(use)) return {};
    WatchedLink link{.port = nic.port, .is_up = use.verdict != Verdict::down};
    const NetworkRow& network = row_of(use.network);
    if (network.has_verbs_devices) link.rdma_device = nic.name;
    // Soft-RoCE calls its port active before the interface has a carrier. IPoIB may stay down.
    if (!network.has_verbs_devices || network.subnets == SubnetKind::ip) link.netdev = nic.netdev;
    return link;
}

}  // namespace

LinkWatch watch_nics(const Topology& topology) {
    std::vector<WatchedLink> links;
    for (NicId id = 0; id < topology.machine.nics.size(); ++id)
        links.push_back(watched_link_of(topology.machine.nics[id], topology.plan.nics[id]));
    return {std::move(links), topology.live ? std::optional(topology.live->sysfs) : std::nullopt};
}

bool is_link_down_now(const Topology& topology, NicId id) {
    const NicUse& use = topology.plan.nics[id];
    std::vector links{watched_link_of(topology.machine.nics[id], use)};
    if (topology.live) read_links_once(links, topology.live->sysfs);
    return is_watched(use) && !links.front().is_up;
}

std::vector<Backup> backups_up_now(const Topology& topology, std::span<const Backup> backups) {
    std::vector<WatchedLink> links;
    for (const Backup& backup : backups) {
        links.push_back(
            watched_link_of(topology.machine.nics[backup.nic], topology.plan.nics[backup.nic]));
    }
    if (topology.live) read_links_once(links, topology.live->sysfs);
    std::vector<Backup> up;
    for (std::size_t at = 0; at < links.size(); ++at) {
        if (links[at].is_up) up.push_back(backups[at]);
    }
    return up;
}

}  // namespace ft
