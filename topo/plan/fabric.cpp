#include "topo/plan/fabric.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include "topo/plan/names.hpp"
#include "topo/plan/side_nics.hpp"
#include "topo/plan/speeds.hpp"

namespace ft {
namespace {

/// A fabric with the NICs that it would have.
struct Candidate {
    Fabric fabric;
    std::vector<NicId> nics{};
    std::map<NicId, NicId> duplicates{};  ///< Each with the NIC that stands for its port.
};

/// Why a port probably reaches no other host over `network`. Null if it is sound.
const char* why_isolated(const Nic& nic, Network network) {
    if (nic.is_link_local(network))
        return "it has only link-local addresses, so it probably reaches no other host";
    if (network == Network::infiniband && nic.is_limited_member())
        return "it is only a limited member of its partitions, and such ports cannot reach each "
               "other";
    return nullptr;
}

class FabricChooser {
public:
    FabricChooser(const Machine& machine, const Filters& filters, const PinnedNics& pins,
                  Plan& plan)
        : machine_(machine),
          filters_(filters),
          plan_(plan),
          pinned_(machine.nics.size()),
          line_rates_(line_rates_of(machine)) {
        for (const auto& [accelerator, nics] : pins) {
            for (const NicId id : nics) pinned_[id] = true;
        }
    }

    MissingRails run() {
        plan_.nics.reserve(machine_.nics.size());
        for (NicId id = 0; id < machine_.nics.size(); ++id) plan_.nics.push_back(first_look(id));
        warn_of_idle_filters();
        std::optional<Candidate> chosen = best_rdma_fabric();
        if (!chosen) chosen = best_ip_fabric();
        if (chosen) plan_.fabric = chosen->fabric;

        std::vector<NicId> everyone(machine_.nics.size());
        for (NicId id = 0; id < everyone.size(); ++id) everyone[id] = id;
        set_bandwidths(machine_, line_rates_, everyone, plan_.nics);
        for (const NicId id : everyone) {
            if (plan_.nics[id].usable() &&
                !(chosen && std::ranges::binary_search(chosen->nics, id)))
                leave_out(id, chosen);
        }
        if (!chosen) return {};
        for (const NicId id : chosen->nics)
            reach_by(plan_.nics[id], machine_.nics[id], chosen->fabric);
        const auto main = drop_slow_nics(machine_, line_rates_, pinned_, chosen->nics, plan_.nics);
        for (NicUse& use : plan_.nics) {
            // That a NIC is slow is a fact, and the better reason than a guess at its network.
            if (use.verdict == Verdict::side) reject_if_slow(use, use.bandwidth, main);
        }
        warn_of_doubtful_rails();
        return missing_rails(*chosen);
    }

private:
    static void reach_by(NicUse& use, const Nic& nic, Fabric fabric) {
        use.provider = fabric.provider;
        use.network = fabric.network;
        use.name = fabric.network == Network::ip && !nic.netdev.empty() ? nic.netdev : nic.name;
        // Libraries know an interface only by its address's label, which is also the domain.
        if (const ProviderEntry* const entry =
                is_ip_only(fabric.provider) ? nic.entry_of(fabric.provider) : nullptr;
            entry != nullptr && !entry->domain(Endpoint::msg).empty())
            use.name = entry->domain(Endpoint::msg);
        use.subnet = fabric.network == Network::ip ? nic.ip_subnet : nic.subnet;
    }

    static void reject(NicUse& use, Verdict verdict, std::string reason) {
        use.verdict = verdict;
        use.reason = std::move(reason);
    }

    /// The provider that would drive the NIC on `network`, if the filter lets any.
    [[nodiscard]] std::optional<Provider> allowed_provider(const Nic& nic, Network network) const {
        for (const Provider provider : providers_of(network)) {
            if (filters_.provider.allows(provider) && nic.reachable(network, provider))
                return provider;
        }
        return std::nullopt;
    }

    [[nodiscard]] bool is_included(NicId id) const {
        return filters_.include.empty() || filters_.include.match(machine_.nics[id], id);
    }

    [[nodiscard]] NicUse first_look(NicId id) const {
        const Nic& nic = machine_.nics[id];
        NicUse use;
        reach_by(use, nic,
                 {nic.network,
                  allowed_provider(nic, nic.network).value_or(providers_of(nic.network).front())});
        if (filters_.exclude.match(nic, id)) {
            reject(use, Verdict::filtered, "the exclude filter names it");
        } else if (!is_included(id)) {
            reject(use, Verdict::filtered, "the include filter does not name it");
        } else if (nic.is_for_management()) {
            reject(use, Verdict::isolated,
                   nic.manages_nvswitch ? std::string(nvswitch_manager_fault) : nic.fault);
        } else if (nic.state == PortState::down) {
            reject(use, Verdict::down, "its port is down");
        } else if (nic.state == PortState::initializing) {
            reject(use, Verdict::down, "its port is down: it waits for a subnet manager");
        }
        return use;
    }

    void warn_of_idle_filters() {
        for (const auto& [kind, patterns] :
             {std::pair("include", &filters_.include), std::pair("exclude", &filters_.exclude)}) {
            for (const std::string& pattern : patterns->unmatched(machine_.nics)) {
                plan_.warnings.push_back(fmt::format("the {} filter '{}' {}", kind, pattern,
                                                     no_match_text(pattern, machine_.nics)));
            }
        }
        const auto allowed = [&](const Nic& nic) {
            return allowed_provider(nic, nic.network) || allowed_provider(nic, Network::ip);
        };
        if (!filters_.provider.text().empty() && std::ranges::none_of(machine_.nics, allowed)) {
            plan_.warnings.push_back(
                fmt::format("the provider filter '{}' matches no NIC", filters_.provider.text()));
        }
    }

    /// Finds the ports that work but lead elsewhere: among the IP interfaces, or among the ports of
    /// all RDMA networks. Side NICs come first, so that a front end's address cannot make it the
    /// only sound port.
    void screen(bool over_ip) {
        const auto network_of = [&](NicId id) {
            return over_ip ? Network::ip : machine_.nics[id].network;
        };
        std::vector<NicId> ports;
        std::vector<bool> working(machine_.nics.size());
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            if (nic.is_for_management() || nic.backing == Backing::loopback) continue;
            if (over_ip ? nic.network != Network::ip && nic.netdev.empty()
                        : nic.network == Network::ip)
                continue;
            ports.push_back(id);
            working[id] = plan_.nics[id].usable() && allowed_provider(nic, network_of(id));
        }
        // An include filter names every NIC that is left, and so overrules the guess. A host
        // without accelerators has no IP network that is set apart for them.
        const bool guess = filters_.include.empty() && !(over_ip && machine_.accelerators.empty());
        side_ = guess ? find_side_nics(machine_, ports, working) : SideNics();
        std::erase_if(side_.nics, [&](NicId id) { return pinned_[id]; });
        std::erase_if(ports, [&](NicId id) { return !working[id] || side_.nics.contains(id); });

        isolated_.clear();
        for (const NicId id : ports) {
            if (const char* const why = why_isolated(machine_.nics[id], network_of(id)))
                isolated_.emplace(id, why);
        }
        none_is_sound_ = isolated_.size() == ports.size();
        std::erase_if(isolated_,
                      [&](const auto& entry) { return none_is_sound_ || pinned_[entry.first]; });
    }

    /// Of the NICs on one physical port, the one nearest the hardware stands for it. A physical
    /// function comes before its virtual ones in PCI order. A pinned NIC comes before all.
    [[nodiscard]] std::optional<Candidate> candidate(Fabric fabric, Backing least_real) const {
        if (!filters_.provider.allows(fabric.provider)) return std::nullopt;
        std::vector<NicId> members;
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            if (plan_.nics[id].usable() && (nic.backing <= least_real || pinned_[id]) &&
                nic.reachable(fabric.network, fabric.provider) && !side_.nics.contains(id) &&
                !isolated_.contains(id)) {
                members.push_back(id);
            }
        }
        if (members.empty()) return std::nullopt;
        const auto rank = [&](NicId id) {
            return std::pair(!pinned_[id], machine_.nics[id].backing);
        };
        if (!std::ranges::is_sorted(members, {}, rank)) std::ranges::stable_sort(members, {}, rank);
        Candidate result{fabric};
        std::map<std::string_view, NicId> first_on_port;
        for (const NicId id : members) {
            const std::string& port = machine_.nics[id].physical_port;
            const NicId first =
                port.empty() ? id : first_on_port.try_emplace(port, id).first->second;
            if (first == id || pinned_[id]) {
                result.nics.push_back(id);
            } else {
                result.duplicates.emplace(id, first);
            }
        }
        std::ranges::sort(result.nics);
        return result;
    }

    /// NICs of unknown speed count as much as the others do on average.
    [[nodiscard]] std::optional<Bandwidth> estimate_total(const Candidate& candidate) {
        set_bandwidths(machine_, line_rates_, candidate.nics, plan_.nics);
        Bandwidth total;
        std::uint64_t known = 0;
        for (const NicId id : candidate.nics) {
            total += plan_.nics[id].bandwidth.value_or(Bandwidth());
            known += plan_.nics[id].bandwidth ? 1U : 0U;
        }
        return known == 0 ? std::nullopt : std::optional(total * candidate.nics.size() / known);
    }

    [[nodiscard]] std::optional<Candidate> best_rdma_fabric() {
        screen(false);
        std::vector<std::pair<Candidate, std::optional<Bandwidth>>> rated;
        for (const Network network : rdma_networks) {
            for (const Provider provider : providers_of(network)) {
                if (const auto found = candidate({network, provider}, Backing::loopback)) {
                    rated.emplace_back(*found, estimate_total(*found));
                    break;
                }
            }
        }
        if (rated.empty()) return std::nullopt;
        const bool by_speed =
            std::ranges::all_of(rated, [](const auto& entry) { return entry.second.has_value(); });
        // Whole Gb/s, so that the rounding of a split link cannot break a tie.
        const auto size = [&](const auto& entry) {
            return by_speed ? (entry.second->in_mbps() + 500) / 1000 : entry.first.nics.size();
        };
        const auto pins_then_size = [&](const auto& entry) {
            return std::pair(
                std::ranges::count_if(entry.first.nics, [&](NicId id) { return pinned_[id]; }),
                size(entry));
        };
        const Candidate& largest = std::ranges::max_element(rated, {}, size)->first;
        Candidate& best = std::ranges::max_element(rated, {}, pins_then_size)->first;
        if (&best != &largest) {
            plan_.warnings.push_back(fmt::format(
                "the pins name NICs on {}, so all accelerators use that fabric in place of {}",
                title_of(best.fabric.network), title_of(largest.fabric.network)));
        }
        return std::move(best);
    }

    /// Loopback is the last resort only where it is known that nothing else has an address.
    [[nodiscard]] bool may_use_loopback() const {
        return !machine_.ip_addresses_unknown || !filters_.include.empty();
    }

    /// A container bridge leads nowhere, so it serves only where no interface has hardware.
    [[nodiscard]] std::optional<Candidate> best_ip_fabric() {
        screen(true);
        for (const Backing least_real : {Backing::stacked, Backing::software, Backing::loopback}) {
            if (least_real == Backing::loopback && !may_use_loopback()) break;
            for (const Provider provider : providers_of(Network::ip)) {
                if (auto found = candidate({Network::ip, provider}, least_real)) return found;
            }
        }
        return std::nullopt;
    }

    void leave_out(NicId id, const std::optional<Candidate>& chosen) {
        const Nic& nic = machine_.nics[id];
        NicUse& use = plan_.nics[id];
        if (chosen && chosen->duplicates.contains(id)) {
            reject(use, Verdict::duplicate,
                   "it is the same physical port as " +
                       device_label(machine_.nics[chosen->duplicates.at(id)]));
        } else if (const auto isolated = isolated_.find(id); isolated != isolated_.end()) {
            reject(use, Verdict::isolated, isolated->second);
        } else if (chosen && side_.nics.contains(id) &&
                   nic.reachable(chosen->fabric.network, chosen->fabric.provider)) {
            reject(use, Verdict::side, side_.reason);
        } else if (!nic.fault.empty()) {
            reject(use, Verdict::unopenable, nic.fault);
        } else if (!chosen && nic.backing == Backing::loopback && !may_use_loopback()) {
            reject(use, Verdict::isolated,
                   "it reaches no other host, and the other interfaces are unknown");
        } else if (!chosen || !allowed_provider(nic, nic.network)) {
            reject(use, Verdict::filtered,
                   fmt::format("the provider filter '{}' leaves it out", filters_.provider.text()));
        } else {
            reject(use, Verdict::other_fabric, why_other_fabric(nic, chosen->fabric));
        }
    }

    static std::string why_other_fabric(const Nic& nic, Fabric fabric) {
        if (nic.network != fabric.network) {
            return fmt::format("it is on {}, and the plan's fabric is {}", title_of(nic.network),
                               title_of(fabric.network));
        }
        if (nic.entry_of(fabric.provider) == nullptr)
            return fmt::format("the plan's provider, {}, does not offer it",
                               name_of(fabric.provider));
        return nic.backing == Backing::loopback
                   ? "loopback is used only when nothing else is"
                   : "it is a virtual interface, and others have hardware";
    }

    void warn_of_doubtful_rails() {
        const auto is_rail = [&](NicId id) { return plan_.nics[id].usable() && !pinned_[id]; };
        if (!machine_.accelerators.empty() && std::ranges::any_of(side_.stand_ins, is_rail)) {
            plan_.warnings.emplace_back(
                "no NIC of the most numerous kind is usable, so the rails are NICs that look like "
                "front-end or storage NICs");
        }
        if (none_is_sound_ && std::ranges::count(plan_.nics, Verdict::side, &NicUse::verdict) > 0) {
            plan_.warnings.emplace_back(
                "the rails may reach no other host: they have only link-local addresses or "
                "limited partition keys");
        }
    }

    /// The NICs of the fabric that would have a say if they were up, open and not excluded.
    [[nodiscard]] std::vector<NicId> lost_nics(const Candidate& chosen) const {
        std::vector<NicId> lost;
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            const Verdict verdict = plan_.nics[id].verdict;
            const bool on_fabric = chosen.fabric.network == Network::ip
                                       ? !nic.netdev.empty() && nic.backing <= Backing::stacked
                                       : nic.network == chosen.fabric.network;
            if (on_fabric && !nic.is_for_management() && !side_.nics.contains(id) &&
                (verdict == Verdict::down || verdict == Verdict::unopenable ||
                 verdict == Verdict::filtered || verdict == Verdict::isolated))
                lost.push_back(id);
        }
        if (lost.empty()) return lost;
        std::set<std::string_view> ports;
        for (const NicId id : chosen.nics) ports.insert(machine_.nics[id].physical_port);
        std::erase_if(lost, [&](NicId id) {
            const std::string& port = machine_.nics[id].physical_port;
            return !port.empty() && !ports.insert(port).second;
        });
        return lost;
    }

    [[nodiscard]] MissingRails missing_rails(const Candidate& chosen) const {
        const std::vector<NicId> lost = lost_nics(chosen);
        if (lost.empty()) return {};
        const LineRates rates = line_rates_when_up(machine_);
        const auto restored = [&](const std::vector<NicId>& added) {
            std::vector<NicId> ids;
            std::ranges::merge(chosen.nics, added, std::back_inserter(ids));
            std::vector<NicUse> nics(machine_.nics.size(), {.verdict = Verdict::other_fabric});
            for (const NicId id : ids) nics[id].verdict = Verdict::usable;
            drop_slow_nics(machine_, rates, pinned_, ids, nics);
            return nics;
        };
        MissingRails missing{restored(lost)};
        missing.some_inaccessible =
            chosen.fabric.network != Network::ip && std::ranges::any_of(lost, [&](NicId id) {
                return machine_.nics[id].inaccessible && missing.nics_when_up[id].usable();
            });
        // What an include filter does not name was never meant to be a rail.
        std::vector<NicId> wanted = lost;
        if (std::erase_if(wanted, [&](NicId id) { return !is_included(id); }) > 0)
            missing.nics_when_up = wanted.empty() ? std::vector<NicUse>() : restored(wanted);
        return missing;
    }

    const Machine& machine_;
    const Filters& filters_;
    Plan& plan_;
    std::vector<bool> pinned_;  // by NIC
    LineRates line_rates_;
    // What screen() found.
    SideNics side_;
    std::map<NicId, const char*> isolated_;
    bool none_is_sound_ = false;
};

}  // namespace

MissingRails choose_fabric(const Machine& machine, const Filters& filters, const PinnedNics& pins,
                           Plan& plan) {
    return FabricChooser(machine, filters, pins, plan).run();
}

}  // namespace ft
