#include "topo/plan/speeds.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

namespace ft {
namespace {

/// The PCIe link of a NIC's card. A bond over several cards has what each of them can give it.
std::optional<Bandwidth> card_link(const Tree& tree, const Nic& nic) {
    if (nic.members.empty()) return tree[nic.node].link;
    std::map<PciAddress, std::pair<Bandwidth, Bandwidth>> cards;  // each one's link and line rates
    for (const NicMember& member : nic.members) {
        if (member.state == PortState::down) continue;
        const Node& function = tree[member.node];
        if (!function.address || !function.link) return tree[nic.node].link;
        auto& [link, line_rates] = cards[function.address->slot()];
        link = *function.link;
        line_rates += member.line_rate.value_or(link);
    }
    if (cards.empty()) return tree[nic.node].link;
    if (cards.size() == 1) return cards.begin()->second.first;
    Bandwidth total;
    for (const auto& [slot, card] : cards) total += std::min(card.first, card.second);
    return total;
}

/// A pod's namespace also hides the rate of a NIC that it was not given.
bool has_no_link(const Nic& nic) {
    return nic.state == PortState::down || (!nic.line_rate && !nic.fault.empty());
}

}  // namespace

Speeds line_rates_of(const Machine& machine) {
    Speeds rates(machine.nics.size());
    std::ranges::transform(machine.nics, rates.begin(), &Nic::line_rate);
    return rates;
}

Speeds line_rates_when_up(const Machine& machine) {
    Speeds rates = line_rates_of(machine);
    if (std::ranges::none_of(machine.nics, has_no_link)) return rates;
    std::map<PciAddress, std::size_t> ports_of_card;
    for (const Nic& nic : machine.nics) {
        if (nic.pci && nic.backing == Backing::hardware) ++ports_of_card[nic.pci->slot()];
    }
    // Cards with one port and with two often share a PCI id. A count of 0 stands for any.
    const auto models_of = [&](const Nic& nic) {
        const PciIdentity& identity = machine.tree[nic.node].identity;
        const std::size_t ports = nic.pci ? ports_of_card[nic.pci->slot()] : 0;
        return std::array{
            std::tuple(nic.network, identity.vendor, identity.device, ports),
            std::tuple(nic.network, identity.vendor, identity.device, std::size_t{0})};
    };
    using Counts = std::map<Bandwidth, std::size_t, std::greater<>>;  // a tie goes to the faster
    std::map<decltype(models_of(Nic()))::value_type, Counts> seen;
    for (const Nic& nic : machine.nics) {
        if (nic.state == PortState::down || !nic.line_rate) continue;
        for (const auto& model : models_of(nic)) ++seen[model][*nic.line_rate];
    }
    for (NicId id = 0; id < rates.size(); ++id) {
        if (!has_no_link(machine.nics[id])) continue;
        const auto [same_card, same_id] = models_of(machine.nics[id]);
        const auto counts = seen.find(seen.contains(same_card) ? same_card : same_id);
        // Without a link, InfiniBand's drivers report 10 Gb/s, and RoCE's 40.
        if (counts == seen.end() && rates[id] <= Bandwidth::mbps(40'000)) rates[id].reset();
        if (counts == seen.end() || (rates[id] && counts->second.contains(*rates[id]))) continue;
        rates[id] =
            std::ranges::max_element(counts->second, {}, &Counts::value_type::second)->first;
    }
    return rates;
}

std::optional<Bandwidth> main_speed(std::span<const std::optional<Bandwidth>> speeds) {
    using Sums = std::map<Bandwidth, Bandwidth, std::greater<>>;  // a tie goes to the faster
    Sums carried;
    for (const auto& speed : speeds) {
        if (speed) carried[speed->speed_class()] += speed->speed_class();
    }
    if (carried.empty()) return std::nullopt;
    return std::ranges::max_element(carried, {}, &Sums::value_type::second)->first;
}

bool is_slow(std::optional<Bandwidth> speed, std::optional<Bandwidth> main) noexcept {
    return speed && main && *speed * 100 < *main * slow_percent;
}

Speeds bandwidths_of(const Machine& machine, const Speeds& line_rates,
                     const std::vector<NicId>& sharing) {
    Speeds speeds(machine.nics.size());
    for (NicId id = 0; id < speeds.size(); ++id)
        speeds[id] = card_link(machine.tree, machine.nics[id]);
    const auto card_of = [&](NicId id) {
        return machine.nics[id].pci ? std::optional(machine.nics[id].pci->slot()) : std::nullopt;
    };
    // A card's ports are neighbours.
    for (auto first = sharing.begin(); first != sharing.end();) {
        const auto card = card_of(*first);
        const auto end = std::find_if(first + 1, sharing.end(),
                                      [&](NicId id) { return !card || card_of(id) != card; });
        for (const auto ports = static_cast<std::uint64_t>(end - first); first != end; ++first) {
            if (auto& link = speeds[*first]) link = *link / ports;
        }
    }
    for (NicId id = 0; id < speeds.size(); ++id)
        speeds[id] = lower_known(speeds[id], line_rates[id]);
    return speeds;
}

}  // namespace ft
