#include "topo/plan/roles.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <tuple>

#include <fmt/format.h>

#include "topo/base/text.hpp"
#include "topo/model/integrated.hpp"
#include "topo/plan/speeds.hpp"

namespace ft {
namespace {

struct Kind {
    Network network = Network::ip;
    std::optional<std::uint16_t> vendor{};
    std::optional<std::uint16_t> device{};
    std::optional<Bandwidth> rate{};
    std::size_t ports_per_card = 0;  ///< It stands in for the PCI id where the source has none.

    auto operator<=>(const Kind&) const = default;
    [[nodiscard]] bool has_id_of(const Kind& other) const {
        return vendor == other.vendor && device == other.device &&
               ports_per_card == other.ports_per_card;
    }
};

struct Tally {
    std::size_t ports = 0;
    std::size_t near_ports = 0;
    std::size_t cards = 0;
    std::size_t idle_beside_a_link = 0;  ///< Ports that are down, on a card with one that is not.
    std::uint64_t last_card = 0;
    Bandwidth score{};
    std::optional<Bandwidth> fastest{};
    bool reached_rails = false;  ///< One of its ports did, in a survey.

    /// False if over three quarters of its ports are down on cards whose other ports work.
    [[nodiscard]] bool is_cabled() const { return 4 * idle_beside_a_link <= 3 * ports; }
    [[nodiscard]] bool is_near() const { return 2 * near_ports >= ports; }
};

/// A physical port, with all the NICs on it.
struct Port {
    NicId nic = 0;  ///< The one nearest the hardware.
    Kind kind{};
    std::uint64_t card = 0;
    std::optional<NodeId> pci_switch{};  ///< The nearest one that it shares with an accelerator.
    NicRole role{};

    [[nodiscard]] bool is_rail() const { return role.role == Role::rail; }
};

using RailsOnSwitch = std::map<std::optional<NodeId>, std::size_t>;

class RoleFinder {
public:
    RoleFinder(const Machine& machine, bool over_ip, const Findings& findings)
        : machine_(machine),
          findings_(findings),
          tree_(machine.tree),
          over_ip_(over_ip),
          above_accelerator_(tree_.size()),
          port_of_(machine.nics.size()) {
        const std::vector<bool> integrated = integrated_beside_discrete(machine);
        for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
            if (!integrated.empty() && integrated[id]) continue;
            accelerators_.push_back(machine.accelerators[id].node);
            tree_.walk_up(accelerators_.back(), [&](NodeId up) { above_accelerator_[up] = true; });
        }
    }

    Roles run(const std::vector<NicId>& candidates) {
        list_ports(candidates);
        choose_main_kind();
        judge_main_kind();
        judge_other_kinds(fill_hole());
        take_back_lone_ports();
        ask_the_network();
        Roles roles{main_.network, std::vector<NicRole>(machine_.nics.size())};
        if (!std::ranges::all_of(ports_, &Port::is_rail)) roles.main_kind = main_text();
        for (const NicId id : candidates) {
            const Port& port = ports_[port_of_[id]];
            roles.nics[id] = role_by_survey(id, port).value_or(port.role);
        }
        return roles;
    }

private:
    void list_ports(std::vector<NicId> ids) {
        const auto backing = [&](NicId id) { return machine_.nics[id].backing; };
        if (!std::ranges::is_sorted(ids, {}, backing)) std::ranges::stable_sort(ids, {}, backing);
        rates_ = line_rates_when_up(machine_);
        ports_.reserve(ids.size());
        std::map<std::string_view, std::size_t> by_name;
        for (const NicId id : ids) {
            const Nic& nic = machine_.nics[id];
            port_of_[id] =
                nic.physical_port.empty()
                    ? ports_.size()
                    : by_name.try_emplace(nic.physical_port, ports_.size()).first->second;
            if (port_of_[id] == ports_.size()) {
                const PciIdentity& identity = tree_[nic.node].identity;
                ports_.push_back({id,
                                  {over_ip_ ? Network::ip : nic.network, identity.vendor,
                                   identity.device, rates_[id]},
                                  nic.pci ? nic.pci->slot().key() : ~std::uint64_t{id}});
            }
            std::optional<NodeId>& pci_switch = ports_[port_of_[id]].pci_switch;
            tree_.walk_up(nic.accelerator_side(), [&](NodeId up) {
                if (!pci_switch && above_accelerator_[up] && tree_[up].is_bridge()) pci_switch = up;
            });
        }
        if (machine_.made_up_addresses) tell_cards_by_switch();
    }

    /// In nvidia-smi's matrix, the ports of a card show as alone on a switch. Where no NIC is near
    /// an accelerator, that is all that tells them from the rails.
    void tell_cards_by_switch() {
        if (std::ranges::any_of(ports_,
                                [](const Port& port) { return port.pci_switch.has_value(); }))
            return;
        std::map<std::uint64_t, std::size_t> counts;
        for (Port& port : ports_) {
            const NodeId node = machine_.nics[port.nic].node;
            port.card = tree_.enclosing(node, NodeKind::pci_switch).value_or(node);
            ++counts[port.card];
        }
        for (Port& port : ports_) port.kind.ports_per_card = counts[port.card];
    }

    /// A kind that a survey has shown to reach the rails comes first, and one without cables last.
    /// A tie goes to the kind with near ports, then to the earlier network, then to more cards.
    void choose_main_kind() {
        std::vector<NicId> ids(ports_.size());
        std::ranges::transform(ports_, ids.begin(), &Port::nic);
        std::ranges::sort(ids);
        const Speeds speeds = bandwidths_of(machine_, rates_, ids);
        const Bandwidth if_unknown = std::ranges::max(speeds).value_or(Bandwidth::mbps(1));
        const auto is_down = [&](const Port& port) {
            return machine_.nics[port.nic].state == PortState::down;
        };
        std::set<std::uint64_t> cards_with_a_link;
        if (std::ranges::any_of(ports_, is_down)) {
            for (const Port& port : ports_) {
                if (!is_down(port)) cards_with_a_link.insert(port.card);
            }
        }
        for (const Port& port : ports_) {
            Tally& tally = tallies_[port.kind];
            tally.idle_beside_a_link +=
                is_down(port) && cards_with_a_link.contains(port.card) ? 1U : 0U;
            tally.cards += tally.ports++ == 0 || tally.last_card != port.card ? 1U : 0U;
            tally.last_card = port.card;
            tally.near_ports += port.pci_switch ? 1U : 0U;
            tally.reached_rails = tally.reached_rails ||
                                  finding_on(port.nic, port).reached >= Reached::rails_by_router;
            tally.fastest = std::max(tally.fastest, speeds[port.nic]);
            tally.score +=
                speeds[port.nic].value_or(if_unknown).speed_class() * (port.pci_switch ? 2 : 1);
        }
        main_ = std::ranges::max_element(tallies_, {}, [](const auto& entry) {
                    const auto& [kind, tally] = entry;
                    return std::tuple(tally.reached_rails, tally.is_cabled(), tally.score,
                                      tally.near_ports > 0, -static_cast<int>(kind.network),
                                      tally.cards, tally.fastest);
                })->first;
    }

    [[nodiscard]] bool is_slow_kind(const Kind& kind) const {
        return is_slow(tallies_.at(kind).fastest, tallies_.at(main_).fastest);
    }

    /// A port is also far on an outer switch, if each accelerator there has one on an inner switch.
    /// Far ports are storage cards if every accelerator has a near one, or the near ones are many.
    void judge_main_kind() {
        const auto walk_bridges = [&](NodeId node, auto is_last) {
            for (; tree_[node].is_bridge(); node = tree_[node].parent) {
                if (is_last(node)) return true;
            }
            return false;
        };
        std::vector<bool> above_port(tree_.size());
        for (const Port& port : ports_) {
            if (port.kind != main_ || !port.pci_switch ||
                why_isolated(machine_.nics[port.nic], main_.network) != nullptr)
                continue;
            walk_bridges(*port.pci_switch, [&](NodeId up) {
                above_port[up] = true;
                return false;
            });
        }
        std::vector<bool> is_nearest(tree_.size());
        std::size_t served = 0;
        for (const NodeId node : accelerators_) {
            const auto is_first = [&](NodeId up) -> bool {
                return is_nearest[up] = above_port[up];
            };
            served += walk_bridges(tree_[node].parent, is_first) ? 1U : 0U;
        }
        const auto is_near = [&](const Port& port) {
            return port.kind == main_ && port.pci_switch &&
                   walk_bridges(*port.pci_switch, [&](NodeId up) -> bool {
                       return is_nearest[up] || !above_port[up];
                   });
        };
        const auto near = static_cast<std::size_t>(std::ranges::count_if(ports_, is_near));
        const std::size_t far = tallies_.at(main_).ports - near;
        const bool far_ports_are_side =
            served > 0 && (served == accelerators_.size() || 2 * near >= 3 * far);
        for (Port& port : ports_) {
            const bool is_main = port.kind == main_;
            const bool is_rail = is_main && (far == 0 || !far_ports_are_side || is_near(port));
            port.role = {is_rail ? Role::rail : Role::side, Evidence::guess, is_main && !is_rail,
                         is_main};
        }
    }

    [[nodiscard]] bool fits_accelerators(std::size_t rails) const {
        return rails % accelerators_.size() == 0 || accelerators_.size() % rails == 0;
    }

    /// Whether it is another kind with the same id or rate. What is unknown is no difference.
    [[nodiscard]] bool looks_like_main_kind(const Kind& kind) const {
        return kind != main_ && kind.network == main_.network &&
               (kind.has_id_of(main_) ||
                (main_.rate && kind.rate.value_or(*main_.rate) == main_.rate));
    }

    /// Makes rails of the ports that look like one, sit like one, and make the rails' count fit the
    /// accelerators'. Returns their number, or nothing if the count does not fit even so.
    std::optional<std::size_t> fill_hole() {
        if (accelerators_.empty() || (tallies_.size() == 1 && fits_accelerators(ports_.size())))
            return 0;
        RailsOnSwitch rails_on_switch;
        std::size_t rails = 0;
        std::size_t fullest = 0;
        for (const Port& port : ports_) {
            if (!port.is_rail()) continue;
            ++rails;
            if (port.pci_switch) fullest = std::max(fullest, ++rails_on_switch[port.pci_switch]);
        }
        if (fits_accelerators(rails)) return 0;
        std::vector<Port*> lookalikes;
        for (Port& port : ports_) {
            const bool has_room = !tallies_.at(main_).is_near() ||
                                  (port.pci_switch && rails_on_switch[port.pci_switch] < fullest);
            if (has_room && looks_like_main_kind(port.kind)) lookalikes.push_back(&port);
        }
        // A port with the rails' id, where a switch lacks a rail, is one whose link trained badly.
        const std::size_t mistrained = std::erase_if(lookalikes, [&](Port* port) {
            if (port->pci_switch && port->kind.has_id_of(main_)) port->role.role = Role::rail;
            return port->is_rail();
        });
        rails += mistrained;
        std::ranges::stable_partition(
            lookalikes, [&](const Port* port) { return port->kind.has_id_of(main_); });
        std::size_t hole = 0;
        while (!fits_accelerators(rails + hole)) ++hole;
        // Any other hole is at most a quarter of the whole.
        if (hole <= lookalikes.size() && 3 * hole <= rails) {
            for (Port* const port : std::span(lookalikes).first(hole))
                port->role = {Role::rail, Evidence::guess, true};
            return mistrained + hole;
        }
        doubt_odd_rails(rails, fullest, rails_on_switch);
        return std::nullopt;
    }

    /// Where the count stays odd, the rails that sit unlike most others are in doubt.
    void doubt_odd_rails(std::size_t rails, std::size_t fullest, RailsOnSwitch& rails_on_switch) {
        const auto full_switches = static_cast<std::size_t>(
            std::ranges::count(rails_on_switch, fullest, &RailsOnSwitch::value_type::second));
        const bool has_surplus =
            rails > accelerators_.size() && 3 * fullest * full_switches <= 2 * rails;
        for (Port& port : ports_) {
            if (!port.is_rail() || port.kind != main_ || fullest == 0) continue;
            port.role.is_close_guess =
                !port.pci_switch || (has_surplus && rails_on_switch[port.pci_switch] == fullest);
        }
    }

    void judge_other_kinds(std::optional<std::size_t> filled) {
        constexpr std::size_t many_ports = 4;
        const Tally& main = tallies_.at(main_);
        const std::size_t ports = main.ports + filled.value_or(0);
        const std::size_t cards = main.cards + filled.value_or(0);
        for (Port& port : ports_) {
            if (port.is_rail() || port.kind == main_ || port.kind.network != main_.network)
                continue;
            const Tally& own = tallies_.at(port.kind);
            const bool is_outnumbered =
                ports >= many_ports && (ports >= 2 * own.ports || cards >= 2 * own.cards);
            // A slow port with the rails' id is more likely a rail whose link trained badly.
            const bool is_side = (main.is_near() && !port.pci_switch) || is_outnumbered ||
                                 (is_slow_kind(port.kind) && !port.kind.has_id_of(main_));
            port.role.role = is_side ? Role::side : Role::rail;
            port.role.is_close_guess =
                !is_slow_kind(port.kind) && (is_side ? !filled : !port.kind.has_id_of(main_));
        }
    }

    /// A side NIC is a rail after all if it alone serves the accelerators of a NUMA node. For the
    /// main kind, those of a host bridge are enough.
    void take_back_lone_ports() {
        if (std::ranges::all_of(ports_, &Port::is_rail)) return;
        std::vector<bool> above_rail(tree_.size());
        for (const Port& port : ports_) {
            if (port.is_rail())
                tree_.walk_up(machine_.nics[port.nic].node,
                              [&](NodeId up) { above_rail[up] = true; });
        }
        for (Port& port : ports_) {
            const auto serves_alone = [&](NodeKind kind) {
                const auto place = tree_.enclosing(machine_.nics[port.nic].node, kind);
                return place && above_accelerator_[*place] && !above_rail[*place];
            };
            if (port.kind.network == main_.network && !is_slow_kind(port.kind) &&
                (serves_alone(NodeKind::numa) ||
                 (port.kind == main_ && serves_alone(NodeKind::host_bridge))))
                port.role = {Role::rail, Evidence::guess, serves_alone(NodeKind::numa)};
        }
    }

    /// Empty unless someone has configured it.
    [[nodiscard]] std::string_view configured_subnet(const Port& port) const {
        const Nic& nic = machine_.nics[port.nic];
        const std::string& subnet = over_ip_ ? nic.ip_subnet : nic.subnet;
        return is_configured_subnet(subnet, main_.network) ? subnet : std::string_view();
    }

    void ask_the_network() {
        std::map<std::string_view, std::size_t> main_rails;  // by subnet
        const auto is_main_rail = [&](const Port& port) {
            return port.kind == main_ && port.is_rail();
        };
        for (const Port& port : ports_) {
            if (is_main_rail(port) && !configured_subnet(port).empty())
                ++main_rails[configured_subnet(port)];
        }
        for (Port& port : ports_) {
            if (port.kind.network != main_.network || (!port.is_rail() && is_slow_kind(port.kind)))
                continue;
            const auto found = main_rails.find(configured_subnet(port));
            if (row_of(main_.network).all_nics_meet ||
                (found != main_rails.end() && found->second > (is_main_rail(port) ? 1U : 0U)))
                port.role = {Role::rail, Evidence::network};
        }
    }

    /// For a NIC of that port. Each has its own, since a VLAN may lead elsewhere than its port.
    [[nodiscard]] NicFinding finding_on(NicId id, const Port& port) const {
        const bool is_surveyed =
            !findings_.nics.empty() && port.kind.network == findings_.title.network;
        return is_surveyed ? findings_.nics[id] : NicFinding();
    }

    /// A router leads from the front end to the rails too, and a dead cable gets mended. Such a
    /// NIC keeps the role that was guessed then, whatever has vanished since.
    [[nodiscard]] std::optional<NicRole> role_by_survey(NicId id, const Port& port) const {
        if (findings_.nics.empty() || port.kind.network != main_.network) return std::nullopt;
        const NicFinding finding = finding_on(id, port);
        if (finding.reached == Reached::other_network) return NicRole{Role::side, Evidence::survey};
        if (finding.reached == Reached::rails && (port.is_rail() || !is_slow_kind(port.kind)))
            return NicRole{Role::rail, Evidence::survey};
        if (port.role.evidence == Evidence::guess && finding.was_rail == !port.is_rail() &&
            !(over_ip_ && accelerators_.empty()))
            return NicRole{port.is_rail() ? Role::side : Role::rail, Evidence::survey};
        return std::nullopt;
    }

    [[nodiscard]] std::string main_text() const {
        std::string text = counted(
            static_cast<std::size_t>(std::ranges::count_if(
                ports_, [&](const Port& port) { return port.is_rail() && port.kind == main_; })),
            "port");
        if (main_.vendor && main_.device)
            text += fmt::format(" with the PCI id {:04x}:{:04x}", *main_.vendor, *main_.device);
        return main_.rate ? fmt::format("{} at {} Gb/s", text, main_.rate->gbps_text()) : text;
    }

    const Machine& machine_;
    const Findings& findings_;
    const Tree& tree_;
    bool over_ip_;
    std::vector<NodeId> accelerators_;     // those that the rails were fitted for
    std::vector<bool> above_accelerator_;  // by place
    std::vector<std::size_t> port_of_;     // by NIC
    Speeds rates_;
    std::vector<Port> ports_;
    std::map<Kind, Tally> tallies_;
    Kind main_;
};

}  // namespace

std::optional<Role> role_by_hardware(const Machine& machine, NicId id) {
    const Nic& nic = machine.nics[id];
    if (nic.pci && machine.find_accelerator(*nic.pci)) return Role::own;
    // In switchdev mode a device has a port for each of its virtual functions, after its own.
    constexpr std::uint32_t most_real_ports = 4;
    const std::size_t fifth =
        std::size_t{id} + most_real_ports + 1 - std::min(nic.port, most_real_ports + 1);
    const bool is_representor = nic.port > 1 && nic.pci && fifth < machine.nics.size() &&
                                machine.nics[fifth].pci == nic.pci &&
                                machine.nics[fifth].port > most_real_ports;
    if (nic.is_for_management() || is_representor) return Role::management;
    return std::nullopt;
}

const char* why_isolated(const Nic& nic, Network network) {
    if (nic.is_link_local(network))
        return "it has only link-local addresses, so it probably reaches no other host";
    if (network == Network::infiniband && nic.is_limited_member())
        return "it is only a limited member of its partitions, and such ports cannot reach each "
               "other";
    return nullptr;
}

Roles find_roles(const Machine& machine, const std::vector<NicId>& candidates, bool over_ip,
                 const Findings& findings) {
    return RoleFinder(machine, over_ip, findings).run(candidates);
}

}  // namespace ft
