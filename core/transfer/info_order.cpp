#include "core/transfer/info_order.hpp"

#include <algorithm>

#include <rdma/fabric.h>

#include "core/transfer/rail_owner.hpp"
#include "core/unweighted.hpp"
#include "topo/base/libfabric.hpp"

namespace ft {

void put_rails_first(const Topology& topology, const std::vector<NicId>& rails, bool only_rails,
                     fi_info*& list) {
    const auto is_on_rail = [&](const fi_info* info) {
        return std::ranges::any_of(rails, [&](NicId id) { return topology.is_on(*info, id); });
    };
    std::vector<fi_info*> entries;
    for (fi_info* info = list; info != nullptr; info = info->next) entries.push_back(info);
    const auto others = std::stable_partition(entries.begin(), entries.end(), is_on_rail);
    const auto dropped = only_rails ? others : entries.end();
    const FreeInfos free_infos = dropped != entries.end() ? libfabric_free_infos() : nullptr;
    fi_info** link = &list;
    for (auto entry = entries.begin(); entry != dropped; ++entry) {
        *link = *entry;
        link = &(*entry)->next;
    }
    *link = nullptr;
    if (free_infos == nullptr) return;
    for (auto entry = dropped; entry != entries.end(); ++entry) {
        (*entry)->next = nullptr;
        free_infos(*entry);
    }
}

void put_process_rails_first(const Topology& topology, bool only_rails, fi_info*& list) {
    const RailOwner owner = owner_of_process(topology);
    put_rails_first(topology, even_rails_of(topology.plan, owner), only_rails, list);
    if (!owner.accelerator || topology.plan.accelerators[*owner.accelerator].added.empty()) return;
    // Most programs take the first entry, so neighbours that share their rails get different ones.
    const auto firsts = single_rails(topology.machine, topology.plan, [](NicId) { return true; });
    put_rails_first(topology, {firsts[*owner.accelerator].value()}, false, list);
}

}  // namespace ft
