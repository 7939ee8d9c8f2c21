#include "topo/plan/side_nics.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "topo/model/integrated.hpp"
#include "topo/plan/speeds.hpp"

namespace ft {
namespace {

constexpr std::size_t fewest_rail_ports = 4;
/// Machines have a handful of kinds. Only a made-up file has more that are large enough to matter.
constexpr std::size_t most_kinds_tried = 16;

struct KindKey {
    std::optional<std::uint16_t> vendor;
    std::optional<std::uint16_t> device;
    std::optional<Bandwidth> rate;

    auto operator<=>(const KindKey&) const = default;
};

struct NicKind {
    KindKey key;
    Network network = Network::ip;
    std::size_t ports = 0;
    /// Ports of this PCI id that are down, and whose reported rate says nothing of their kind.
    std::size_t probable_ports = 0;
    std::vector<NicId> nics{};  ///< All on its ports: virtual functions and VLANs too.
    std::set<PciAddress> cards{};
    bool works = false;

    [[nodiscard]] std::size_t all_ports() const { return ports + probable_ports; }
    [[nodiscard]] Bandwidth total() const { return key.rate.value_or(Bandwidth()) * all_ports(); }

    /// Whether its count divides that of the accelerators, or the reverse.
    [[nodiscard]] bool is_complete_for(std::size_t accelerators) const {
        if (accelerators == 0) return false;
        for (std::size_t count = std::max<std::size_t>(ports, 1); count <= all_ports(); ++count) {
            if (accelerators % count == 0 || count % accelerators == 0) return true;
        }
        return false;
    }
};

bool is_same_model(const NicKind& a, const NicKind& b) {
    return a.key.vendor == b.key.vendor && a.key.device == b.key.device && a.network == b.network;
}

/// A rail that trained at another rate still counts with the others. It is told by this: the most
/// numerous kind of its PCI id is complete only with it.
void join_mistrained_ports(std::vector<NicKind>& kinds, std::size_t accelerators) {
    for (std::size_t index = 0; index < std::min(kinds.size(), most_kinds_tried); ++index) {
        NicKind& kind = kinds[index];
        if (kind.is_complete_for(accelerators)) continue;
        const auto odd = std::ranges::find_if(kinds, [&](const NicKind& other) {
            const NicKind both{.key = kind.key,
                               .ports = kind.ports + other.ports,
                               .probable_ports = kind.probable_ports + other.probable_ports};
            return is_same_model(other, kind) && other.all_ports() < kind.all_ports() &&
                   both.is_complete_for(accelerators);
        });
        if (odd == kinds.end()) continue;
        kind.ports += odd->ports;
        kind.probable_ports += odd->probable_ports;
        kind.nics.insert(kind.nics.end(), odd->nics.begin(), odd->nics.end());
        kind.cards.merge(odd->cards);
        kind.works = kind.works || odd->works;
        kinds.erase(odd);
    }
}

/// The places of the accelerators that the machine's rails were fitted for.
std::vector<NodeId> discrete_accelerators(const Machine& machine) {
    const std::vector<bool> integrated = integrated_beside_discrete(machine);
    std::vector<NodeId> nodes;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        if (integrated.empty() || !integrated[id]) nodes.push_back(machine.accelerators[id].node);
    }
    return nodes;
}

KindKey key_of(const Machine& machine, NicId id) {
    const PciIdentity& identity = machine.tree[machine.nics[id].node].identity;
    return {identity.vendor, identity.device, machine.nics[id].line_rate};
}

/// The most numerous first. A NIC is of the kind of the hardware port that it runs on.
std::vector<NicKind> sort_into_kinds(const Machine& machine, std::vector<NicId> ids,
                                     const std::vector<bool>& working) {
    const auto is_down = [&](NicId id) { return machine.nics[id].state == PortState::down; };
    std::erase_if(ids, [&](NicId id) {
        const auto& pci = machine.nics[id].pci;
        return !pci || machine.find_accelerator(*pci);
    });
    std::ranges::stable_sort(ids, {}, [&](NicId id) { return machine.nics[id].backing; });
    std::set<PciAddress> cards_with_a_link;
    for (const NicId id : ids) {
        if (!is_down(id)) cards_with_a_link.insert(machine.nics[id].pci->slot());
    }
    const LineRates rates_when_up = line_rates_when_up(machine);

    std::map<KindKey, NicKind> kinds;
    std::map<std::string_view, NicKind*> kind_of_port;
    std::set<PciAddress> functions_with_a_down_port;
    for (const NicId id : ids) {
        const Nic& nic = machine.nics[id];
        NicKind*& kind = kind_of_port[nic.physical_port];
        if (kind == nullptr || nic.physical_port.empty()) {
            KindKey key = key_of(machine, id);
            // Beside a port with a link, one that reports another rate is probably just not cabled.
            const bool probable =
                rates_when_up[id] != key.rate && !cards_with_a_link.contains(nic.pci->slot());
            if (probable) key.rate = rates_when_up[id];
            kind = &kinds.try_emplace(key, NicKind{key, nic.network}).first->second;
            // In switchdev mode a function lists dozens of ports that are down and have no cable.
            if (!is_down(id) || functions_with_a_down_port.insert(*nic.pci).second)
                ++(probable ? kind->probable_ports : kind->ports);
        }
        kind->nics.push_back(id);
        kind->cards.insert(nic.pci->slot());
        kind->works = kind->works || working[id];
    }
    std::vector<NicKind> list;
    list.reserve(kinds.size());
    for (auto& [key, kind] : kinds) list.push_back(std::move(kind));
    const auto size = [](const NicKind& kind) {
        return std::tuple(kind.all_ports(), kind.total(), kind.cards.size());
    };
    std::ranges::stable_sort(list, std::greater{}, size);
    join_mistrained_ports(list, discrete_accelerators(machine).size());
    std::ranges::stable_sort(list, std::greater{}, size);
    return list;
}

/// One kind, taken for that of the rails.
class RailKind {
public:
    RailKind(const Machine& machine, const NicKind& kind)
        : machine_(machine),
          kind_(kind),
          accelerators_(discrete_accelerators(machine)),
          above_accelerator_(machine.tree.size()),
          above_port_(machine.tree.size()) {
        for (const NodeId accelerator : accelerators_)
            machine.tree.walk_up(accelerator, [&](NodeId up) { above_accelerator_[up] = true; });
        for (const NicId id : kind.nics) {
            machine.tree.walk_up(machine.nics[id].accelerator_side(), [&](NodeId up) {
                above_port_[up] = true;
                if (above_accelerator_[up] && machine.tree[up].is_bridge()) on_their_switch_ = true;
            });
        }
    }

    /// Whether `other` is the likelier kind for rails though it has fewer ports, as one 200 Gb/s
    /// card is beside four onboard ports of 25 Gb/s.
    [[nodiscard]] bool yields_to(const NicKind& other) const {
        if (on_their_switch_ || !other.works || &other == &kind_) return false;
        if (!kind_.key.rate || !other.key.rate) return other.network != kind_.network;
        return kind_.total() <= other.total() &&
               (other.network != kind_.network || is_slow(kind_.key.rate, other.key.rate));
    }

    [[nodiscard]] std::set<NicId> side_nics(const std::vector<NicKind>& kinds) const {
        std::set<NicId> side;
        for (const NicKind& other : kinds) {
            if (&other == &kind_ || !outnumbers(other) || !differs(other.key)) continue;
            for (const NicId id : other.nics) {
                if (!is_nearest_to_an_accelerator(id)) side.insert(id);
            }
        }
        return side;
    }

    /// Whether some accelerator has it nearer than every port of this kind.
    [[nodiscard]] bool is_nearest_to_an_accelerator(NicId id) const {
        bool nearest = false;
        machine_.tree.walk_up(machine_.nics[id].accelerator_side(), [&](NodeId up) {
            nearest = nearest || (above_accelerator_[up] && !above_port_[up]);
        });
        return nearest;
    }

    [[nodiscard]] std::string reason() const {
        const auto& [vendor, device, rate] = kind_.key;
        std::string name = vendor && device ? fmt::format("{:04x}:{:04x}", *vendor, *device) : "";
        if (rate) name += fmt::format("{}{} Gb/s", name.empty() ? "" : " at ", rate->gbps_text());
        return fmt::format(
            "it is a side NIC, probably for storage or the front end: the rails are {} ports of "
            "another kind ({}); an include filter or a pin overrules this",
            kind_.all_ports(), name);
    }

private:
    /// Twice as many ports, or cards: a front end's card often has two ports where a rail's has
    /// one.
    [[nodiscard]] bool outnumbers(const NicKind& other) const {
        if (kind_.all_ports() >= 2 * other.ports) return true;
        return kind_.cards.size() >= std::max(fewest_rail_ports, 2 * other.cards.size()) &&
               kind_.all_ports() >= other.ports && kind_.total() >= other.total() &&
               kind_.is_complete_for(accelerators_.size());
    }

    /// What is unknown is no difference. Another rate alone may be a rail that trained too low,
    /// unless the rails are complete without it.
    [[nodiscard]] bool differs(const KindKey& other) const {
        const auto both_known_and_unequal = [](const auto& a, const auto& b) {
            return a && b && a != b;
        };
        const KindKey& own = kind_.key;
        if (both_known_and_unequal(own.vendor, other.vendor) ||
            both_known_and_unequal(own.device, other.device))
            return true;
        return both_known_and_unequal(own.rate, other.rate) &&
               kind_.is_complete_for(accelerators_.size());
    }

    const Machine& machine_;
    const NicKind& kind_;
    std::vector<NodeId> accelerators_;
    std::vector<bool> above_accelerator_;  // by place
    std::vector<bool> above_port_;         // by place
    bool on_their_switch_ = false;         // some port shares a PCIe bridge with an accelerator
};

/// A rail that trained at the front end's rate is of one kind with it. It is told by its place: it
/// is an accelerator's nearest NIC, and makes the most numerous kind complete.
void take_back_mistrained_rails(const Machine& machine, std::vector<NicKind>& kinds) {
    const std::size_t accelerators = discrete_accelerators(machine).size();
    if (kinds.empty() || kinds[0].is_complete_for(accelerators)) return;
    NicKind& main = kinds[0];
    const RailKind rails(machine, main);
    for (NicKind& other :
         std::span(kinds).first(std::min(kinds.size(), most_kinds_tried)).subspan(1)) {
        if (!is_same_model(main, other) || other.key.rate > main.key.rate) continue;
        const auto near = std::ranges::stable_partition(
            other.nics, [&](NicId id) { return !rails.is_nearest_to_an_accelerator(id); });
        const auto ports = static_cast<std::size_t>(std::ranges::count_if(
            near, [&](NicId id) { return machine.nics[id].backing == Backing::hardware; }));
        const NicKind both{
            .key = main.key, .ports = main.ports + ports, .probable_ports = main.probable_ports};
        if (ports >= other.ports || !both.is_complete_for(accelerators)) continue;
        main.ports += ports;
        other.ports -= ports;
        main.nics.insert(main.nics.end(), near.begin(), near.end());
        other.nics.erase(near.begin(), near.end());
        return;
    }
}

}  // namespace

SideNics find_side_nics(const Machine& machine, const std::vector<NicId>& ports,
                        const std::vector<bool>& working) {
    SideNics result;
    const auto like_the_first = [&](NicId id) {
        return key_of(machine, id) == key_of(machine, ports.front());
    };
    if (ports.size() <= fewest_rail_ports || std::ranges::all_of(ports, like_the_first))
        return result;

    std::vector<NicKind> kinds = sort_into_kinds(machine, ports, working);
    take_back_mistrained_rails(machine, kinds);
    for (std::size_t index = 0; index < std::min(kinds.size(), most_kinds_tried); ++index) {
        if (kinds[index].all_ports() < fewest_rail_ports) break;
        const RailKind rails(machine, kinds[index]);
        if (std::ranges::any_of(kinds,
                                [&](const NicKind& other) { return rails.yields_to(other); }))
            continue;
        if (!kinds[index].works) {
            result.stand_ins.merge(rails.side_nics(kinds));
            continue;
        }
        result.nics = rails.side_nics(kinds);
        result.reason = rails.reason();
        break;
    }
    return result;
}

}  // namespace ft
