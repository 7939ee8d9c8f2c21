#include "topo/plan/fabric.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include <fmt/format.h>

#include "topo/model/names.hpp"
#include "topo/plan/roles.hpp"
#include "topo/plan/speeds.hpp"
#include "topo/plan/verdicts.hpp"

namespace ft {
namespace {

/// IP interfaces serve in this order, each only where there is none of an earlier sort, or
/// where a survey shows one of its sort to reach the rails.
enum class InterfaceSort { wired, wireless, software, link_local, loopback };

InterfaceSort sort_of(const Nic& nic) {
    if (nic.backing == Backing::loopback) return InterfaceSort::loopback;
    if (nic.is_link_local(Network::ip)) return InterfaceSort::link_local;
    if (nic.backing == Backing::software) return InterfaceSort::software;
    // The kernel and udev both name wireless interfaces so.
    return nic.netdev.starts_with("wl") ? InterfaceSort::wireless : InterfaceSort::wired;
}

class FabricChooser {
public:
    FabricChooser(const Machine& machine, const Filters& filters, const Findings& findings,
                  const PinnedNics& pins, Plan& plan)
        : machine_(machine),
          filters_(filters),
          findings_(findings),
          plan_(plan),
          pinned_(machine.nics.size()) {
        for (const auto& [accelerator, nics] : pins) {
            for (const NicId id : nics) pinned_[id] = true;
        }
    }

    FabricNotes run() {
        plan_.nics.reserve(machine_.nics.size());
        for (NicId id = 0; id < machine_.nics.size(); ++id)
            plan_.nics.push_back(first_look(machine_, filters_, id));
        warn_of_idle_filters(machine_, filters_, plan_);
        // Where no rail NIC works, the best of the others stand in. They keep their roles.
        for (const bool over_ip : {false, true}) {
            for (const bool only_working : {false, true}) {
                if (!plan_.fabric) try_fabric(over_ip, only_working);
            }
        }
        Speeds rates = line_rates_of(machine_);
        set_doubtful_ports_aside();
        drop_duplicates(chosen_, rates, plan_.nics);
        if (is_surveyed(roles_.network)) apply_survey(rates);
        std::vector<NicId> working = chosen_;
        std::erase_if(working, [&](NicId id) { return !plan_.nics[id].usable(); });
        const auto main = drop_slow_nics(std::move(working), rates, plan_.nics);
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            if (std::ranges::binary_search(chosen_, id)) {
                NicUse& use = plan_.nics[id];
                if (const Fabric fabric = plan_.fabric.value();
                    use.provider != fabric.provider || use.network != fabric.network)
                    reach_by(use, machine_.nics[id], fabric);
            } else if (plan_.nics[id].usable()) {
                leave_out(machine_, filters_, {roles_, main, may_use_loopback(id)}, id, plan_);
            }
        }
        if (plan_.fabric) note_losses(main);
        return std::move(notes_);
    }

private:
    [[nodiscard]] bool is_surveyed(Network network) const {
        return !findings_.nics.empty() && findings_.title.network == network;
    }

    [[nodiscard]] bool works(NicId id, bool over_ip) const {
        const Nic& nic = machine_.nics[id];
        return plan_.nics[id].usable() &&
               filters_.provider_for(nic, over_ip ? Network::ip : nic.network);
    }

    /// Loopback is the last resort only where it is known that nothing else has an address.
    [[nodiscard]] bool may_use_loopback(NicId id) const {
        return !machine_.ip_addresses_unknown || !filters_.include.empty() || pinned_[id];
    }

    /// An excluded NIC is among them, since it counts as lost, unless all like it are excluded.
    [[nodiscard]] std::vector<NicId> candidates(bool over_ip, bool only_working) const {
        const auto is_allowed = [&](Provider provider) {
            return filters_.provider.allows(provider);
        };
        std::vector<NicId> ids;
        ids.reserve(machine_.nics.size());
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            const bool is_on_network =
                over_ip ? filters_.provider_for(nic, Network::ip) &&
                              (nic.backing != Backing::loopback || may_use_loopback(id))
                        : nic.network != Network::ip &&
                              std::ranges::any_of(providers_of(nic.network), is_allowed);
            if (is_on_network && plan_.nics[id].role != Role::management &&
                filters_.includes(nic, id) && (!only_working || works(id, over_ip)))
                ids.push_back(id);
        }
        if (!filters_.exclude.empty()) {
            const auto model = [&](NicId id) {
                const Nic& nic = machine_.nics[id];
                const PciIdentity& identity = machine_.tree[nic.node].identity;
                return std::tuple(nic.network, identity.vendor, identity.device, nic.line_rate);
            };
            std::set<decltype(model(0))> wanted;
            for (const NicId id : ids) {
                if (plan_.nics[id].verdict != Verdict::filtered) wanted.insert(model(id));
            }
            std::erase_if(ids, [&](NicId id) { return !wanted.contains(model(id)); });
        }
        if (over_ip && !ids.empty()) {
            const auto sort = [&](NicId id) { return sort_of(machine_.nics[id]); };
            InterfaceSort last = sort(std::ranges::min(ids, {}, sort));
            for (const NicId id : ids) {
                if (is_surveyed(Network::ip) && findings_.nics[id].reached == Reached::rails)
                    last = std::max(last, sort(id));
            }
            std::erase_if(ids, [&](NicId id) { return sort(id) > last && !pinned_[id]; });
        }
        return ids;
    }

    /// An accelerator's own ports have a say only where there are no others. Pins on another
    /// network make that the fabric.
    Roles roles_among(std::vector<NicId> ids, bool over_ip, const Findings& findings) {
        const auto is_own = [&](NicId id) { return plan_.nics[id].role == Role::own; };
        if (!std::ranges::all_of(ids, is_own)) std::erase_if(ids, is_own);
        Roles roles = find_roles(machine_, ids, over_ip, findings);
        std::map<Network, std::size_t> pins;
        for (const NicId id : ids) {
            if (!over_ip && pinned_[id] && works(id, over_ip)) ++pins[machine_.nics[id].network];
        }
        if (pins.empty()) return roles;
        const Network network =
            std::ranges::max_element(pins, {}, &decltype(pins)::value_type::second)->first;
        if (pins[network] == pins[roles.network]) return roles;
        plan_.warnings.push_back(fmt::format(
            "the pins name NICs on {}, so all accelerators use that fabric in place of {}",
            title_of(network), title_of(roles.network)));
        std::erase_if(ids, [&](NicId id) { return machine_.nics[id].network != network; });
        roles = find_roles(machine_, ids, over_ip, findings);
        for (NicId id = 0; id < roles.nics.size(); ++id) {
            if (machine_.nics[id].network != network) roles.nics[id].evidence = Evidence::user;
        }
        return roles;
    }

    void try_fabric(bool over_ip, bool only_working) {
        std::vector<NicId> ids = candidates(over_ip, only_working);
        if (ids.empty()) return;
        const bool stands_in = !roles_.nics.empty();
        // A survey must not keep the last working NICs from standing in.
        const Findings none;
        roles_ = roles_among(ids, over_ip, only_working ? none : findings_);
        for (const NicId id : ids) {
            NicRole& role = roles_.nics[id];
            NicUse& use = plan_.nics[id];
            if (!over_ip && machine_.nics[id].network != roles_.network) {
                role.is_close_guess = false;
            } else if (pinned_[id] || !filters_.include.empty()) {
                role = {Role::rail, Evidence::user};
            } else if (use.role == Role::own || (over_ip && machine_.accelerators.empty() &&
                                                 role.evidence != Evidence::survey)) {
                // A host without accelerators has no IP network that is set apart for them.
                role = {Role::rail, Evidence::guess};
            }
            if (stands_in || use.role == Role::own || use.verdict == Verdict::filtered) continue;
            use.role = role.role;
            use.evidence = role.evidence;
            if (role.is_close_guess) notes_.close_guesses.push_back(id);
        }
        for (const Provider provider : providers_of(roles_.network)) {
            if (!chosen_.empty() || !filters_.provider.allows(provider)) continue;
            chosen_.reserve(ids.size());
            std::ranges::copy_if(ids, std::back_inserter(chosen_), [&](NicId id) {
                return roles_.nics[id].role == Role::rail && plan_.nics[id].usable() &&
                       machine_.nics[id].reachable(roles_.network, provider);
            });
            if (!chosen_.empty()) plan_.fabric = {roles_.network, provider};
        }
        if (plan_.fabric && stands_in && !over_ip && !machine_.accelerators.empty()) {
            plan_.warnings.emplace_back(
                "no rail NIC is usable, so the rails are NICs that look like front-end or storage "
                "NICs");
        }
    }

    /// A port that probably reaches nobody serves only where no rail is sound.
    void set_doubtful_ports_aside() {
        const auto why = [&](NicId id) {
            return pinned_[id] ? nullptr : why_isolated(machine_.nics[id], roles_.network);
        };
        if (chosen_.empty()) return;
        if (std::ranges::all_of(chosen_, why)) {
            plan_.warnings.emplace_back(
                "the rails may reach no other host: they have only link-local addresses or "
                "limited partition keys");
            return;
        }
        std::erase_if(chosen_, [&](NicId id) {
            if (why(id) != nullptr) reject(plan_.nics[id], Verdict::isolated, why(id));
            return why(id) != nullptr;
        });
    }

    /// Of the NICs on one physical port, the pinned one or the one nearest the hardware stands for
    /// it. A card that has a PCIe link to each socket has a NIC on each, and they divide the port.
    void drop_duplicates(std::vector<NicId>& ids, Speeds& rates, std::vector<NicUse>& nics) const {
        std::map<std::string_view, std::vector<NicId>> on_port;
        for (const NicId id : ids) {
            if (const std::string& port = machine_.nics[id].physical_port; !port.empty())
                on_port[port].push_back(id);
        }
        for (auto& [port, all] : on_port) {
            if (all.size() == 1) continue;
            std::ranges::stable_sort(all, {}, [&](NicId id) {
                return std::pair(!pinned_[id], machine_.nics[id].backing);
            });
            std::vector<NicId> kept;
            for (const NicId id : all) {
                const Nic& nic = machine_.nics[id];
                const auto twin = std::ranges::find_if(kept, [&](NicId other) {
                    return nic.backing != Backing::hardware ||
                           machine_.tree[machine_.nics[other].node].parent ==
                               machine_.tree[nic.node].parent;
                });
                if (twin == kept.end() || pinned_[id]) {
                    kept.push_back(id);
                } else {
                    reject(nics[id], Verdict::duplicate,
                           "it is the same physical port as " + device_label(machine_.nics[*twin]));
                }
            }
            for (const NicId id : kept) {
                if (rates[id]) rates[id] = *rates[id] / kept.size();
            }
        }
        std::erase_if(ids, [&](NicId id) { return !nics[id].usable(); });
    }

    /// Puts the measured rates in place of the line rates, and passes over the rails that failed,
    /// unless no better one is left. What one provider carried tells nothing of another.
    void apply_survey(Speeds& rates) {
        for (NicId id = 0; id < plan_.nics.size(); ++id)
            plan_.nics[id].reached = findings_.nics[id].reached;
        if (!plan_.fabric || plan_.fabric->provider != findings_.title.provider) return;
        const Speeds surveyed = surveyed_rates(machine_, findings_.nics, chosen_);
        const Speeds calculated = bandwidths_of(machine_, rates, chosen_);
        for (const NicId id : chosen_) {
            NicUse& use = plan_.nics[id];
            use.survey_fault = findings_.nics[id].fault;
            use.may_be_peers_fault = findings_.nics[id].is_either_end;
            use.measured = findings_.nics[id].rate;
            use.surveyed_rate = surveyed[id];
            use.bandwidth_before_survey = calculated[id];
            // NICs that divide a port were each measured with all of it.
            const bool is_divided = rates[id] != machine_.nics[id].line_rate;
            if (surveyed[id])
                rates[id] = is_divided ? lower_known(rates[id], surveyed[id]) : surveyed[id];
        }
        const auto fault_of = [&](NicId id) { return plan_.nics[id].survey_fault; };
        const SurveyFault least = fault_of(std::ranges::min(chosen_, {}, fault_of));
        for (const NicId id : chosen_) {
            if (fault_of(id) > least && !pinned_[id]) reject_as_surveyed(plan_.nics[id]);
        }
        if (least == SurveyFault::dead) {
            plan_.warnings.emplace_back(
                "every rail failed in the survey, but there are no others to use");
        }
    }

    /// Gives every NIC its bandwidth. Returns the speed against which `ids` were judged.
    std::optional<Bandwidth> drop_slow_nics(std::vector<NicId> ids, const Speeds& rates,
                                            std::vector<NicUse>& nics) const {
        Speeds speeds = bandwidths_of(machine_, rates, ids);
        Speeds judged(ids.size());
        std::ranges::transform(ids, judged.begin(), [&](NicId id) { return speeds[id]; });
        const auto main = main_speed(judged);
        // A slow port leaves its part of the link to the others, which may then be fast enough.
        for (const Speeds* const by : {&rates, static_cast<const Speeds*>(&speeds)}) {
            const auto drop = [&](NicId id) {
                if (pinned_[id] || !is_slow((*by)[id], main)) return false;
                reject_as_slow(nics[id], (*by)[id].value(), main.value());
                return true;
            };
            if (std::erase_if(ids, drop) > 0) speeds = bandwidths_of(machine_, rates, ids);
        }
        for (NicId id = 0; id < nics.size(); ++id) nics[id].bandwidth = speeds[id];
        return main;
    }

    void note_losses(std::optional<Bandwidth> main) {
        std::vector<NicId> meant;
        meant.reserve(machine_.nics.size());
        bool some_lost = false;
        for (NicId id = 0; id < machine_.nics.size(); ++id) {
            const Nic& nic = machine_.nics[id];
            const NicUse& use = plan_.nics[id];
            const bool is_rail = roles_.nics[id].role == Role::rail;
            if (nic.inaccessible && nic.network == roles_.network && nic.network != Network::ip) {
                notes_.some_inaccessible =
                    notes_.some_inaccessible ||
                    ((is_rail || use.role == Role::rail || !filters_.includes(nic, id)) &&
                     !is_slow(use.bandwidth, main));
            } else if (is_rail && use.verdict != Verdict::duplicate) {
                meant.push_back(id);
                some_lost = some_lost || (!use.usable() && (use.verdict != Verdict::slow ||
                                                            use.survey_fault != SurveyFault::none));
            }
        }
        if (!some_lost) return;
        std::vector<NicUse> nics(machine_.nics.size(), {.verdict = Verdict::other_fabric});
        for (const NicId id : meant)
            nics[id] = {.role = plan_.nics[id].role == Role::own ? Role::own : Role::rail};
        // A port that has a usable NIC is not lost, whatever its other NICs are like.
        std::set<std::string_view> working_ports;
        for (const NicId id : chosen_) {
            if (plan_.nics[id].survey_fault == SurveyFault::none)
                working_ports.insert(machine_.nics[id].physical_port);
        }
        working_ports.erase("");
        for (const NicId id : meant) {
            if (!plan_.nics[id].usable() && working_ports.contains(machine_.nics[id].physical_port))
                nics[id].verdict = Verdict::duplicate;
        }
        std::erase_if(meant, [&](NicId id) { return !nics[id].usable(); });
        Speeds rates = line_rates_when_up(machine_);
        drop_duplicates(meant, rates, nics);
        drop_slow_nics(meant, rates, nics);
        notes_.nics_when_up = std::move(nics);
    }

    const Machine& machine_;
    const Filters& filters_;
    const Findings& findings_;
    Plan& plan_;
    std::vector<bool> pinned_;  // by NIC
    Roles roles_;               // those by which the fabric was chosen
    std::vector<NicId> chosen_;
    FabricNotes notes_;
};

}  // namespace

FabricNotes choose_fabric(const Machine& machine, const Filters& filters, const Findings& findings,
                          const PinnedNics& pins, Plan& plan) {
    return FabricChooser(machine, filters, findings, pins, plan).run();
}

}  // namespace ft
