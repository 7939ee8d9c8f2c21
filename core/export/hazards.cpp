#include "core/export/hazards.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/export/views.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/speeds.hpp"

namespace ft {
namespace {

using Warnings = std::vector<std::string>;

/// Whether it is one of the ports that are left without a cable on every card: its own card has as
/// many working ports as any.
bool is_spare_port(const Topology& topology, NicId id) {
    const std::vector<Nic>& nics = topology.machine.nics;
    std::map<PciAddress, std::size_t> working;
    std::size_t most = 0;
    for (const NicId rail : topology.plan.usable_nics()) {
        if (const auto pci = nics[rail].pci) most = std::max(most, ++working[pci->slot()]);
    }
    const auto pci = nics[id].pci;
    return pci && most > 0 && working[pci->slot()] == most;
}

void warn_of_lost_rails(const Topology& topology, Warnings& warnings) {
    const Plan& plan = topology.plan;
    Speeds speeds;
    for (const NicId id : plan.usable_nics()) speeds.push_back(plan.nics[id].bandwidth);
    const auto usual = main_speed(speeds);
    std::map<std::string, std::vector<NicId>> by_reason;
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        const NicUse& use = plan.nics[id];
        if (use.role != Role::rail || topology.machine.nics[id].inaccessible) continue;
        if (use.usable() && is_slow(use.bandwidth, usual)) {
            by_reason[fmt::format("it has {} Gb/s, and the others {}",
                                  use.bandwidth.value().gbps_text(), usual.value().gbps_text())]
                .push_back(id);
        } else if (use.verdict == Verdict::down || use.verdict == Verdict::unopenable ||
                   use.verdict == Verdict::slow || use.verdict == Verdict::isolated) {
            if (!is_spare_port(topology, id)) by_reason[use.reason].push_back(id);
        }
    }
    for (const auto& [reason, nics] : by_reason) {
        warnings.push_back(fmt::format("{} {} will slow the job down: {}{}",
                                       nics.size() == 1 ? "NIC" : "NICs", few_names(topology, nics),
                                       nics.size() == 1 ? "" : "for each, ", reason));
    }
}

/// aws-ofi-nccl joins the EFAs of a GPU, and refuses a peer that has joined another number.
void warn_of_unequal_efas(const Topology& topology, Warnings& warnings) {
    const Plan& plan = topology.plan;
    if (!plan.fabric || plan.fabric->network != Network::efa) return;
    bool lacks_some = false;
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        const Nic& nic = topology.machine.nics[id];
        lacks_some = lacks_some ||
                     (nic.network == Network::efa && !nic.inaccessible && !plan.nics[id].usable());
    }
    std::set<std::size_t> counts;
    bool divides = true;
    for (const Group& group : plan.groups) {
        if (group.is_pinned || !plan.serves(group.accelerators[0])) continue;
        const std::size_t gpus = group.accelerators.size();
        counts.insert(std::max<std::size_t>(group.closest.size() / gpus, 1));
        counts.insert((group.closest.size() + gpus - 1) / gpus);
        divides = divides && group.closest.size() % gpus == 0;
    }
    // Where a healthy host's EFAs do not divide among its GPUs, that is so on all its peers.
    if (counts.size() < 2 || (!divides && !lacks_some)) return;
    warnings.push_back(fmt::format(
        "the GPUs have unequal numbers of EFAs, from {} to {}, and NCCL fails between GPUs whose "
        "numbers differ; exclude EFAs until every GPU of every host has the same number",
        *counts.begin(), *counts.rbegin()));
}

}  // namespace

bool is_working_rdma_port(const Nic& nic) {
    return nic.network != Network::ip && !nic.inaccessible &&
           (nic.state == PortState::up || nic.state == PortState::unknown);
}

std::string few_names(const Topology& topology, const std::vector<NicId>& nics) {
    return in_few_words(topology.labels(nics));
}

void warn_of_narrow_filter(const Topology& topology, std::vector<std::string>& warnings) {
    const Plan& plan = topology.plan;
    const std::vector<NicId> rails = plan.usable_nics();
    std::size_t gpus = 0;
    for (AcceleratorId id = 0; id < plan.accelerators.size(); ++id)
        gpus += plan.serves(id) ? 1U : 0U;
    if (rails.empty() || 2 * rails.size() > gpus || plan.nics[rails[0]].network == Network::ip)
        return;
    const Nic& rail = topology.machine.nics[rails[0]];
    std::vector<NicId> idle;
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        const Nic& nic = topology.machine.nics[id];
        if (plan.nics[id].verdict == Verdict::filtered && is_working_rdma_port(nic) &&
            nic.network == rail.network && nic.line_rate == rail.line_rate)
            idle.push_back(id);
    }
    if (idle.size() < rails.size()) return;
    warnings.push_back(fmt::format("{} GPUs share {}, since a filter leaves out {}", gpus,
                                   few_names(topology, rails), few_names(topology, idle)));
}

std::vector<std::string> job_hazards(const Topology& topology, Narrowing narrowing) {
    const std::optional<Topology> with_hidden = with_hidden_nics(topology);
    const Topology& whole = with_hidden ? *with_hidden : topology;
    Warnings warnings;
    std::vector<NicId> hidden = whole.plan.usable_nics();
    std::erase_if(hidden, [&](NicId id) {
        return topology.machine.nics[id].reachable(whole.plan.nics[id].network,
                                                   whole.plan.nics[id].provider);
    });
    if (!hidden.empty()) {
        warnings.push_back(fmt::format(
            "libfabric does not offer {}, so programs on libfabric must do without; see `fi_info`",
            few_names(whole, hidden)));
    }
    warn_of_lost_rails(whole, warnings);
    warn_of_narrow_filter(whole, warnings);
    if (narrowing == Narrowing::per_rank) return warnings;
    warn_of_unequal_efas(topology, warnings);
    if (!topology.filters.pins.empty()) {
        warnings.emplace_back(
            "NCCL and NVSHMEM cannot be given pins: they get all the rails, and choose among them");
    }
    return warnings;
}

}  // namespace ft
