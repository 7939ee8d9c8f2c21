// The checks of the links between accelerators: NVLink, xGMI and UALink.
#include <algorithm>
#include <iterator>
#include <map>

#include <fmt/format.h>

#include "core/doctor/check_context.hpp"
#include "topo/base/text.hpp"
#include "topo/system/nvml.hpp"

namespace ft::doctor {
namespace {

/// One accelerator's links of one kind.
struct LinkTotal {
    AcceleratorId accelerator = 0;
    std::size_t peers = 0;
    bool switched = false;
    std::optional<std::uint64_t> count = 0;
    std::optional<Bandwidth> bandwidth = Bandwidth();

    void add(const Link& link) {
        switched = switched || !link.to;
        peers += link.to ? 1U : 0U;
        count = count && link.count ? std::optional(*count + *link.count) : std::nullopt;
        if (!link.bandwidth) bandwidth.reset();
        if (bandwidth) *bandwidth += *link.bandwidth;
    }
    [[nodiscard]] bool is_empty() const { return peers == 0 && !switched; }
};

/// What `some` has in words, and what `other` has, if that is more. The finest measure that both
/// know decides.
std::optional<std::pair<std::string, std::string>> shortfall(const LinkTotal& some,
                                                             const LinkTotal& other) {
    constexpr double as_fast = 0.98;
    if (some.count && other.count && *some.count < *other.count)
        return std::pair(counted(*some.count, "link"), std::to_string(*other.count));
    if (some.bandwidth && other.bandwidth &&
        some.bandwidth->in_gbps() < as_fast * other.bandwidth->in_gbps())
        return std::pair(some.bandwidth->gbps_text() + " Gb/s", other.bandwidth->gbps_text());
    if ((some.count && other.count) || (some.bandwidth && other.bandwidth)) return std::nullopt;
    if (some.is_empty() && other.switched) return std::pair("no link", "some");
    if (some.peers >= other.peers) return std::nullopt;
    return std::pair(counted(some.peers, "peer"), std::to_string(other.peers));
}

std::vector<LinkTotal> link_totals(const CheckContext& context,
                                   const std::vector<AcceleratorId>& twins, LinkKind kind) {
    // A source may list a link at only one of its ends.
    std::map<PciAddress, std::map<std::optional<PciAddress>, const Link*>> ends;
    for (const Link& link : context.machine.interconnect->links) {
        // In a pod, drivers hide the links to the accelerators that it was not given.
        if (link.kind != kind || (link.to && context.is_in_allocation)) continue;
        ends[link.from][link.to] = &link;
        if (link.to) ends[*link.to].try_emplace(link.from, &link);
    }
    std::vector<LinkTotal> totals;
    for (const AcceleratorId id : twins) {
        LinkTotal& total = totals.emplace_back(LinkTotal{id});
        for (const auto& [peer, link] : ends[context.machine.accelerators[id].pci])
            total.add(*link);
    }
    return totals;
}

bool has_at_most_half(const LinkTotal& some, const LinkTotal& other) {
    if (some.count && other.count) return 2 * *some.count <= *other.count;
    if (some.bandwidth && other.bandwidth) return *some.bandwidth * 2 <= *other.bandwidth;
    return some.is_empty();
}

/// Switches and full meshes treat all alike. Other layouts may not, as that of the MI250X, so there
/// only a minority can be short.
Diagnosis diagnose_links(const Machine& machine, const LinkTotal& own,
                         const std::vector<LinkTotal>& twins, LinkKind kind) {
    const LinkTotal* best = &own;
    std::size_t better = 0;
    for (const LinkTotal& twin : twins) {
        if (shortfall(own, twin)) ++better;
        if (shortfall(*best, twin)) best = &twin;
    }
    const auto words = shortfall(own, *best);
    const bool uniform = best->switched || best->peers + 1 >= twins.size();
    // Bridges join cards in pairs, which leaves the last of an odd number alone.
    const bool odd_one_out = own.is_empty() && best->peers == 1 && better + 1 == twins.size();
    if (!words || !(uniform || (2 * better > twins.size() && !odd_one_out)))
        return {Status::ok, fmt::format("it has all its {} links", title_of(kind))};
    // A card without a bridge may be meant so, and MIG mode turns NVLink off.
    const bool is_cut_off = (uniform ? has_at_most_half(own, *best) : own.is_empty()) &&
                            (best->switched || best->peers > 1) &&
                            !machine.accelerators[own.accelerator].has_mig_instance;
    return {is_cut_off ? Status::problem : Status::warning,
            fmt::format("over {} it has {}, but others {}", title_of(kind), words->first,
                        words->second),
            "a collective runs at the pace of its slowest member, or falls back to PCIe",
            kind == LinkKind::nvlink
                ? "see `nvidia-smi nvlink -s` and the kernel's log, then reset the GPU; MIG mode "
                  "also turns NVLink off"
                : "see `amd-smi xgmi` and the kernel's log, then reset the GPU"};
}

/// Gaudis reach each other through RDMA ports of their own.
void check_own_ports(const CheckContext& context, const std::vector<AcceleratorId>& twins) {
    std::vector<std::size_t> counts;
    counts.reserve(twins.size());
    for (const AcceleratorId id : twins) counts.push_back(context.own_ports_up(id));
    const std::size_t usual = reached_by_half(counts);
    for (std::size_t at = 0; usual > 0 && at < twins.size(); ++at) {
        context.report_accelerator(
            twins[at],
            counts[at] >= usual
                ? Diagnosis{Status::ok, "it has all its own ports"}
                : Diagnosis{Status::warning,
                            fmt::format("it has {} of its own up, but others {}",
                                        counted(counts[at], "port"), usual),
                            "a collective runs at the pace of its slowest member",
                            "see the kernel's log, and check the cables of its external ports"});
    }
}

/// A GPU may have joined the fabric, and still reach it badly.
Diagnosis diagnose_fabric_health(const FabricMembership& membership) {
    FabricFaults faults = faults_in_health_mask(membership.health_mask.value_or(0));
    const bool fails = !faults.failures.empty();
    std::ranges::move(faults.limitations, std::back_inserter(faults.failures));
    if (faults.failures.empty()) return {Status::ok, ""};
    return {fails ? Status::problem : Status::warning,
            fmt::format("NVML reports {} in its NVLink fabric", join(faults.failures, " and ")),
            fails ? "transfers to other GPUs over NVLink may fail"
                  : "transfers to other GPUs over NVLink are slower, or have to wait",
            "see Fabric Health in `nvidia-smi -q`, and the fabric manager's log"};
}

Diagnosis diagnose_membership(const CheckContext& context, const FabricMembership& membership) {
    const bool nvlink = membership.kind == LinkKind::nvlink;
    const std::string cost = "it cannot reach other hosts' accelerators over that fabric";
    if (membership.state != FabricState::ready) {
        const bool failed = membership.state == FabricState::failed;
        return {
            failed ? Status::problem : Status::warning,
            fmt::format("it has {} the {} fabric{}", failed ? "failed to join" : "not yet joined",
                        title_of(membership.kind),
                        membership.detail.empty() ? "" : " (" + membership.detail + ")"),
            cost,
            nvlink ? "see the fabric manager's state and log, and `nvidia-smi -q`"
                   : "have the pod's fabric manager configure it; see ualink/ in its sysfs folder"};
    }
    if (membership.id.id == FabricId().id) return {Status::ok, "its fabric ends at this host"};
    if (nvlink && (context.health == nullptr || !context.health->imex_channels))
        return not_recorded();
    if (nvlink && context.health->imex_channels == 0U) {
        return {Status::problem,
                "it is in a multi-node NVLink fabric, but there is no IMEX channel", cost,
                "start nvidia-imex and create /dev/nvidia-caps-imex-channels/channel0, or pass a "
                "channel into the container"};
    }
    return {Status::ok, fmt::format("it has joined the {} fabric", title_of(membership.kind))};
}

}  // namespace

void check_links(const CheckContext& context) {
    for (const std::vector<AcceleratorId>& twins : context.twins()) {
        if (twins.size() < 2) continue;
        check_own_ports(context, twins);
        if (!context.machine.interconnect) continue;
        for (const LinkKind kind : all_link_kinds) {
            const std::vector<LinkTotal> totals = link_totals(context, twins, kind);
            if (std::ranges::all_of(totals, &LinkTotal::is_empty)) continue;
            for (const LinkTotal& own : totals)
                context.report_accelerator(own.accelerator,
                                           diagnose_links(context.machine, own, totals, kind));
        }
    }
}

void check_fabric(const CheckContext& context) {
    if (!context.machine.interconnect) return;
    const auto& fabrics = context.machine.interconnect->fabrics;
    for (const AcceleratorId id : context.accelerators) {
        const auto found = fabrics.find(context.machine.accelerators[id].pci);
        if (found == fabrics.end()) continue;
        const Diagnosis joined = diagnose_membership(context, found->second);
        const Diagnosis health = diagnose_fabric_health(found->second);
        if (joined.status != Status::ok || health.status == Status::ok)
            context.report_accelerator(id, joined);
        if (health.status != Status::ok) context.report_accelerator(id, health);
    }
}

}  // namespace ft::doctor
