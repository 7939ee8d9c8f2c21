#include "core/transfer/rail_sets.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "core/transfer/rail_watch.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

/// Enough for the other rails of eight accelerators with four each.
constexpr std::size_t most_offered_backups = 32;
/// Where all NICs meet, a backup serves only a stripe whose rails have all failed.
constexpr std::size_t backups_for_failover = 4;

/// Which of its card's functions a NIC is: the last byte of its node GUID. That differs between
/// hosts of one kind, so it is read on this one and taken from no recording.
std::optional<std::uint8_t> function_on_card(const Topology& topology, const Nic& nic) {
    if (!topology.live || !row_of(nic.network).guid_tells_function || nic.name.empty())
        return std::nullopt;
    const std::string guid =
        read_attribute(topology.live->sysfs.root() / "class/infiniband" / nic.name / "node_guid");
    if (guid.size() != std::string_view("0000:0000:0000:0000").size()) return std::nullopt;
    return parse_integer<std::uint8_t>(std::string_view(guid).substr(guid.size() - 2), 16);
}

}  // namespace

std::optional<Wiring> wiring_to_state(const Topology& topology) {
    const std::optional<Wiring>& wiring = topology.plan.wiring;
    if (topology.filters.wiring || !wiring || wiring->routed) return wiring;
    std::set<std::string_view> subnets;
    const bool subnets_tell = std::ranges::all_of(topology.plan.usable_nics(), [&](NicId id) {
        const std::string& subnet = topology.plan.nics[id].subnet;
        return !subnet.empty() && subnets.insert(subnet).second;
    });
    return wiring->isolated && !subnets_tell ? wiring : std::nullopt;
}

RailSets::RailSets(const Topology& topology)
    : topology_(topology), backup_order_(topology.machine, topology.plan) {}

std::optional<NodeId> RailSets::place_of(const RailOwner& owner) const {
    if (owner.accelerator) return topology_.machine.accelerators[*owner.accelerator].node;
    if (owner.numa_index) return topology_.machine.numa_nodes[*owner.numa_index].node;
    return std::nullopt;
}

bool RailSets::take_planned_weights(const RailOwner& owner, const NicAt& nic_at,
                                    std::span<double> weights) const {
    const MemoryRails* memory = nullptr;
    if (owner.numa_index) memory = &topology_.plan.numa_nodes[*owner.numa_index];
    if (owner.accelerator) memory = &topology_.plan.accelerators[*owner.accelerator];
    if (memory == nullptr || memory->rails.size() != weights.size()) return false;
    for (std::size_t at = 0; at < weights.size(); ++at) {
        const auto rail = std::ranges::lower_bound(memory->rails, nic_at(at));
        if (rail == memory->rails.end() || *rail != nic_at(at)) return false;
        weights[at] = memory->weights[static_cast<std::size_t>(rail - memory->rails.begin())];
    }
    return true;
}

void RailSets::weigh(const RailOwner& owner, const NicAt& nic_at, std::span<double> weights) const {
    if (take_planned_weights(owner, nic_at, weights)) return;
    divide_rate(topology_.machine, topology_.plan, place_of(owner), nic_at, weights);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
}

std::size_t RailSets::backups(const RailOwner& owner,
                              std::span<Backup, max_backups> backups) const {
    const Plan& plan = topology_.plan;
    if (owner.accelerator) {
        return backup_order_.best(place_of(owner), plan.accelerators[*owner.accelerator].rails,
                                  backups);
    }
    if (owner.numa_index) {
        return backup_order_.best(place_of(owner), plan.numa_nodes[*owner.numa_index].rails,
                                  backups);
    }
    if (owner.several.empty()) return 0;
    return backup_order_.best(std::nullopt, rails_of(plan, owner, false), backups);
}

std::vector<std::optional<Bandwidth>> RailSets::rates(const RailOwner& owner,
                                                      const std::vector<NicId>& rails) const {
    const NicAt nic_at = [&](std::size_t at) { return rails[at]; };
    std::vector<std::optional<Bandwidth>> result(rails.size());
    std::vector<double> parts(rails.size());
    if (!divide_rate(topology_.machine, topology_.plan, place_of(owner), nic_at, parts))
        return result;
    double total_mbps = std::accumulate(parts.begin(), parts.end(), 0.0);
    if (owner.accelerator && take_planned_weights(owner, nic_at, parts)) {
        if (const auto expected = topology_.plan.accelerators[*owner.accelerator].expected)
            total_mbps = static_cast<double>(expected->in_mbps());
    }
    weigh(owner, nic_at, parts);
    for (std::size_t at = 0; at < rails.size(); ++at) {
        const auto mbps = std::max(std::llround(parts[at] * total_mbps), 1LL);
        result[at] = Bandwidth::mbps(static_cast<std::uint64_t>(mbps));
    }
    return result;
}

cluster::Record::Rail RailSets::describe(NicId id) const {
    const NicUse& use = topology_.plan.nics[id];
    return {.id = id,
            .name = printable(use.name),
            .network = name_of(use.network),
            .subnet = use.subnet,
            .bandwidth = use.calculated_bandwidth(),
            .function = function_on_card(topology_, topology_.machine.nics[id])};
}

cluster::RailOffer RailSets::describe(const RailOwner& owner, const std::vector<NicId>& rails,
                                      std::size_t backups_where_all_meet) const {
    const Plan& plan = topology_.plan;
    cluster::RailOffer offer{.wiring = {.is_stated = true, .known = wiring_to_state(topology_)}};
    const auto add = [&](auto& list, NicId id, std::optional<Bandwidth> rate) -> auto& {
        cluster::Record::Rail& rail = list.emplace_back(describe(id));
        if (rate != rail.bandwidth) rail.rate = rate;
        return rail;
    };
    for (const auto rate : rates(owner, rails)) add(offer.rails, rails[offer.rails.size()], rate);

    if (!plan.fabric) return offer;
    const std::size_t most_backups =
        row_of(plan.fabric->network).all_nics_meet ? backups_where_all_meet : most_offered_backups;
    if (most_backups == 0) return offer;
    const std::optional<NodeId> from = place_of(owner);
    std::array<Backup, max_backups> all;
    // A pair on a backup that has failed would be chosen again after every new offer.
    for (const auto [id, cost] :
         backups_up_now(topology_, std::span(all).first(backups(owner, all)))) {
        if (offer.backups.size() == most_backups ||
            offer.backups.size() + rails.size() >= cluster::max_rails)
            break;
        if (std::ranges::find(rails, id) != rails.end()) continue;
        const auto rate = from ? rail_rate(topology_.machine, plan, *from, id) : std::nullopt;
        add(offer.backups, id, rate).cost = cost;
    }
    return offer;
}

std::string RailSets::offer(const RailOwner& owner, std::vector<NicId> rails) const {
    if (rails.size() > cluster::max_rails)
        throw Error(EMSGSIZE, "an offer holds at most {} NICs", cluster::max_rails);
    std::ranges::sort(rails);
    std::string line = offer_line(describe(owner, rails, backups_for_failover));
    about("this end's offer", [&] { cluster::parse_offer(line); });
    return line;
}

}  // namespace ft
