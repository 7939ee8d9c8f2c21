#include "core/transfer/info_order.hpp"

#include <algorithm>

#include <rdma/fabric.h>

#include "core/launch/host_rank.hpp"
#include "core/transfer/rail_owner.hpp"
#include "core/unweighted.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/system/fabric_domains.hpp"

namespace ft {
namespace {

/// Most programs take the first entry, so ranks that share rails are given different ones there.
/// Nothing where the core's order can stay.
std::optional<NicId> first_of_shared_rails(const Topology& topology, const RailOwner& owner,
                                           const std::vector<NicId>& rails) {
    if (rails.size() < 2 || !owner.several.empty()) return std::nullopt;
    if (!owner.accelerator) {
        const auto taken = rails_of_host_rank(topology, IndexSet::allowed_cpus());
        return taken ? std::optional(taken->first) : std::nullopt;
    }
    const Turn turn =
        process_devices(topology.machine, topology.named_accelerator).at(0).turn.value_or(Turn());
    const auto users = topology.plan.users();
    if (turn.count == 1 &&
        std::ranges::none_of(rails, [&](NicId id) { return users[id].size() > 1; }))
        return std::nullopt;
    const auto firsts = single_rails(topology.machine, topology.plan, [](NicId) { return true; });
    const auto place = static_cast<std::size_t>(
        std::ranges::find(rails, firsts[*owner.accelerator].value()) - rails.begin());
    return rails[(place + turn.index) % rails.size()];
}

}  // namespace

void put_rails_first(const Topology& topology, const std::vector<NicId>& rails, bool only_rails,
                     fi_info*& list) {
    const auto is_on_rail = [&](const fi_info* info) {
        const auto device = device_of(*info);
        return device &&
               std::ranges::any_of(rails, [&](NicId id) { return topology.is_on(*device, id); });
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
    const std::vector<NicId> rails = even_rails_of(topology.plan, owner);
    const auto first = first_of_shared_rails(topology, owner, rails);
    put_rails_first(topology, rails, only_rails, list);
    if (first) put_rails_first(topology, {*first}, false, list);
}

}  // namespace ft
