#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/doctor/check_context.hpp"
#include "topo/model/pcie_link.hpp"

namespace ft::doctor {
namespace {

/// One PCIe link, known by the port at its upper end.
struct Hop {
    Device device;  ///< The card or switch at its lower end.
    bool carries_nic = false;
    /// The line rates of the card's ports. Nothing for a switch or accelerator, or if unknown.
    std::optional<Bandwidth> demand{};
    std::optional<LinkState> link{};
};

using Hops = std::map<PciAddress, Hop>;

bool is_known(const PcieLink& link) { return link.megatransfers && link.lanes; }

/// A virtual function may not tell what its card can do, but the card's other functions do.
const PciHealth& lower_end(const CheckContext& context, PciAddress port, PciAddress function) {
    const PciHealth& own = *context.pci_facts(function);
    if (is_known(own.most)) return own;
    const auto other = std::ranges::find_if(context.health->pci, [&](const auto& entry) {
        return entry.second.upstream == port && is_known(entry.second.most);
    });
    return other != context.health->pci.end() ? other->second : own;
}

std::optional<LinkState> link_below(const CheckContext& context, PciAddress port_address,
                                    const Hop& hop) {
    const PciHealth& port = *context.pci_facts(port_address);
    const PciHealth& device = lower_end(context, port_address, *hop.device.pci);
    // A virtual function knows no link of its own.
    const PcieLink& now = is_known(device.current) ? device.current : port.current;
    if (!is_known(now) || !is_known(device.most) || !is_known(port.most)) return std::nullopt;
    return LinkState{now,
                     {std::min(device.most.megatransfers, port.most.megatransfers),
                      std::min(device.most.lanes, port.most.lanes)}};
}

/// Of a link that leads only to accelerators, and has all its lanes but not its speed. `usual` is
/// the speed that half of such links reach.
Diagnosis diagnose_lowered_speed(const LinkState& link, std::uint32_t usual) {
    if (link.now.megatransfers <= idle_megatransfers && link.now.megatransfers >= usual)
        return {Status::ok,
                "its link has all its lanes, and the lower speed of an idle accelerator"};
    return {Status::unknown,
            fmt::format("its link runs at {}; it may be idle, or unable to reach {}",
                        pcie_text(link.now), pcie_text(link.most)),
            "if it stays so under load, the accelerator sends more slowly than others",
            "look again while the accelerator is busy, as `fabtopo survey` does"};
}

Diagnosis diagnose_hop(const CheckContext& context, PciAddress port, const Hop& hop,
                       std::uint32_t usual_speed) {
    if (!hop.link) {
        return {Status::unknown, "sysfs does not give the speed of both ends of its link",
                "a slow link would go unseen", "run `lspci -vv` as root on the host"};
    }
    const auto& [now, can] = *hop.link;
    if (now.lanes >= can.lanes) {
        if (now.megatransfers >= can.megatransfers)
            return {Status::ok, "its link is as fast as both ends allow"};
        if (!hop.carries_nic) return diagnose_lowered_speed(*hop.link, usual_speed);
    }
    Diagnosis diagnosis{Status::problem,
                        fmt::format("its link runs at {}; it and the port {} can do {}",
                                    pcie_text(now), port.text(), pcie_text(can)),
                        "",
                        "reseat the card, riser or cable, and check the slot's firmware settings"};
    // An idle accelerator would raise the speed again, but not the width.
    const Bandwidth rate = rate_of(hop.carries_nic ? now : PcieLink{can.megatransfers, now.lanes})
                               .value_or(Bandwidth());
    diagnosis.cost = fmt::format("it carries {} Gb/s instead of {}", rate.gbps_text(),
                                 rate_of(can).value_or(Bandwidth()).gbps_text());
    if (hop.demand && *hop.demand <= rate) {
        diagnosis.status = Status::warning;
        diagnosis.cost += ", which still covers its ports";
    } else if (context.in_virtual_machine()) {
        diagnosis.status = Status::warning;
        diagnosis.cost += ", unless the hypervisor's port claims more than the real slot has";
    }
    return diagnosis;
}

/// Upwards from a card, links alternate with the insides of switches.
void add_hops(const CheckContext& context, Device device, bool is_nic, Hops& hops) {
    const std::vector<PciAddress> bridges = context.bridges_above(*device.pci);
    if (bridges.empty()) {
        context.report(std::move(device),
                       context.health == nullptr
                           ? not_recorded()
                           : Diagnosis{Status::unknown, "sysfs shows no PCIe port above it",
                                       "a slow link would go unseen", "run on the host itself"});
        return;
    }
    for (std::size_t at = 0; at < bridges.size(); at += 2) {
        if (at > 0) device = {"switch " + bridges[at - 1].text(), bridges[at - 1]};
        hops.try_emplace(bridges[at], Hop{device}).first->second.carries_nic |= is_nic;
    }
}

}  // namespace

void check_pcie_links(const CheckContext& context) {
    Hops hops;
    for (const AcceleratorId id : context.accelerators) {
        if (!is_integrated(context.machine, id))
            add_hops(context, accelerator_device(context.topology, id), false, hops);
    }

    std::map<PciAddress, std::optional<Bandwidth>> demands;
    for (NicId id = 0; id < context.machine.nics.size(); ++id) {
        const Nic& nic = context.machine.nics[id];
        // A bad link may be the very reason why a NIC is too slow to be a rail.
        const Verdict verdict = context.plan.nics[id].verdict;
        if (!nic.pci || (verdict != Verdict::usable && verdict != Verdict::slow)) continue;
        add_hops(context, nic_device(context.topology, id), true, hops);
        if (const auto second = context.machine.tree[nic.accelerator_side()].address;
            nic.data_direct && context.pci_facts(second) != nullptr)
            add_hops(context, {"data-direct function " + second->text(), second}, true, hops);
        auto& demand = demands.try_emplace(nic.pci->slot(), Bandwidth()).first->second;
        if (!nic.line_rate) demand.reset();
        if (demand) *demand += *nic.line_rate;
    }
    // Of the links that lead only to accelerators, by what the lower end is.
    std::map<bool, std::vector<std::uint32_t>> speeds;
    const auto ends_at_accelerator = [&](const Hop& hop) {
        return context.machine.find_accelerator(*hop.device.pci).has_value();
    };
    for (auto& [port, hop] : hops) {
        hop.demand = demands[hop.device.pci->slot()];
        hop.link = link_below(context, port, hop);
        if (hop.link && !hop.carries_nic)
            speeds[ends_at_accelerator(hop)].push_back(*hop.link->now.megatransfers);
    }
    std::map<bool, std::uint32_t> usual;
    for (auto& [kind, list] : speeds) usual[kind] = reached_by_half(std::move(list));
    for (const auto& [port, hop] : hops) {
        context.report(hop.device,
                       diagnose_hop(context, port, hop, usual[ends_at_accelerator(hop)]), hop.link);
    }
}

}  // namespace ft::doctor
