#include "topo/plan/verdicts.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "topo/plan/speeds.hpp"

namespace ft {
namespace {

/// For a NIC that the plan's provider could drive.
void reject_on_fabric(NicUse& use, const Nic& nic, Network network, const Grounds& grounds,
                      const NicRole& role) {
    const auto main = grounds.main_speed;
    if (network == Network::ip && nic.is_link_local(Network::ip)) {
        reject(use, Verdict::isolated, why_isolated(nic, Network::ip));
    } else if (role.evidence == Evidence::survey) {
        reject(
            use, Verdict::side,
            use.reached == Reached::other_network
                ? "it is a side NIC: in the survey it reached only another network than the rails'"
                : "it is a side NIC, as it was at the time of the survey");
    } else if (role.evidence != Evidence::guess) {
        reject(use, Verdict::other_fabric,
               nic.backing == Backing::loopback ? "loopback is used only when nothing else is"
               : nic.backing == Backing::software
                   ? "it is a virtual interface, and the rails are physical NICs"
                   : "it is wireless, and the rails are wired");
    } else if (is_slow(use.bandwidth, main)) {
        reject(use, Verdict::slow,
               fmt::format("it is probably for the front end: at {} Gb/s it is much slower than "
                           "the rails' {} Gb/s",
                           use.bandwidth.value().gbps_text(), main.value().gbps_text()));
    } else {
        reject(use, Verdict::side,
               role.has_main_kind ? "it is a side NIC, probably for storage: it is the same model "
                                    "as the rails, but farther from the accelerators"
                                  : "it is a side NIC, probably for storage or the front end: its "
                                    "model or speed differs from that of the rails, which are " +
                                        grounds.roles.main_kind);
    }
}

}  // namespace

void reach_by(NicUse& use, const Nic& nic, Fabric fabric) {
    use.provider = fabric.provider;
    use.network = fabric.network;
    use.name = fabric.network == Network::ip && !nic.netdev.empty() ? nic.netdev : nic.name;
    // Libraries know an interface only by its address's label, which is also the domain.
    if (const auto* const entry =
            is_ip_only(fabric.provider) ? nic.entry_of(fabric.provider) : nullptr;
        entry != nullptr && !entry->domain(Endpoint::msg).empty())
        use.name = entry->domain(Endpoint::msg);
    use.subnet = fabric.network == Network::ip ? nic.ip_subnet : nic.subnet;
}

void reject(NicUse& use, Verdict verdict, std::string reason) {
    use.verdict = verdict;
    use.reason = std::move(reason);
}

void reject_as_slow(NicUse& use, Bandwidth speed, Bandwidth main) {
    reject(use, Verdict::slow,
           fmt::format("it is slow: {} Gb/s is under {}% of the rails' {} Gb/s", speed.gbps_text(),
                       slow_percent, main.gbps_text()));
}

void reject_as_surveyed(NicUse& use) {
    reject(use, use.survey_fault == SurveyFault::dead ? Verdict::isolated : Verdict::slow,
           survey_fault_text(use));
}

NicUse first_look(const Machine& machine, const Filters& filters, NicId id) {
    const Nic& nic = machine.nics[id];
    NicUse use{.role = role_by_hardware(machine, id).value_or(Role::side)};
    reach_by(use, nic,
             {nic.network,
              filters.provider_for(nic, nic.network).value_or(providers_of(nic.network).front())});
    if (filters.exclude.match(nic, id)) {
        reject(use, Verdict::filtered, "the exclude filter names it");
    } else if (!filters.includes(nic, id)) {
        reject(use, Verdict::filtered, "the include filter does not name it");
    } else if (nic.is_for_management()) {
        reject(use, Verdict::isolated,
               nic.manages_nvswitch ? std::string(nvswitch_manager_fault) : nic.fault);
    } else if (nic.state == PortState::down) {
        reject(use, Verdict::down, "its port is down");
    } else if (nic.state == PortState::initializing) {
        reject(use, Verdict::down, "its port is down: it waits for a subnet manager");
    } else if (use.role == Role::management) {
        reject(use, Verdict::isolated, "it is a port of the switch within its card");
    }
    if (use.verdict == Verdict::filtered && use.role == Role::side) use.evidence = Evidence::user;
    return use;
}

void warn_of_idle_filters(const Machine& machine, const Filters& filters, Plan& plan) {
    for (const auto& [kind, patterns] :
         {std::pair("include", &filters.include), std::pair("exclude", &filters.exclude)}) {
        for (const std::string& pattern : patterns->unmatched(machine.nics)) {
            plan.warnings.push_back(fmt::format("the {} filter '{}' {}", kind, pattern,
                                                no_match_text(pattern, machine.nics)));
        }
    }
    const auto allowed = [&](const Nic& nic) {
        return filters.provider_for(nic, nic.network) || filters.provider_for(nic, Network::ip);
    };
    if (!filters.provider.text().empty() && std::ranges::none_of(machine.nics, allowed)) {
        plan.warnings.push_back(
            fmt::format("the provider filter '{}' matches no NIC", filters.provider.text()));
    }
}

void leave_out(const Machine& machine, const Filters& filters, const Grounds& grounds, NicId id,
               Plan& plan) {
    const Nic& nic = machine.nics[id];
    NicUse& use = plan.nics[id];
    const auto& fabric = plan.fabric;
    if (fabric && nic.reachable(fabric->network, fabric->provider)) {
        reject_on_fabric(use, nic, fabric->network, grounds, grounds.roles.nics[id]);
    } else if (!nic.fault.empty()) {
        reject(use, Verdict::unopenable, nic.fault);
    } else if (nic.backing == Backing::loopback && !fabric && !grounds.may_use_loopback) {
        reject(use, Verdict::isolated,
               "it reaches no other host, and the other interfaces are unknown");
    } else if (!fabric || !filters.provider_for(nic, nic.network)) {
        reject(use, Verdict::filtered,
               fmt::format("the provider filter '{}' leaves it out", filters.provider.text()));
    } else {
        reject(use, Verdict::other_fabric,
               nic.network != fabric->network
                   ? fmt::format("it is on {}, and the rails are on {}", title_of(nic.network),
                                 title_of(fabric->network))
                   : fmt::format("the rails' libfabric provider, {}, does not offer it",
                                 name_of(fabric->provider)));
    }
}

}  // namespace ft
