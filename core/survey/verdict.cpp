#include "core/survey/verdict.hpp"

#include <map>
#include <set>

#include "core/survey/rate_verdict.hpp"
#include "core/survey/reach_verdict.hpp"
#include "topo/formats/survey_file.hpp"

namespace ft::survey {
namespace {

/// A meeting that failed counts against the end that failed, and against a host that has no other.
void find_unfinished(const Observations& seen, SurveyVerdict& verdict) {
    if (seen.was_interrupted) {
        verdict.add({FindingKind::unfinished, std::nullopt, std::nullopt, "it was interrupted"});
        return;
    }
    std::vector<const std::string*> failures(seen.hosts.size());
    std::vector<bool> has_finished(seen.hosts.size());
    for (const Meeting& meeting : seen.meetings) {
        for (const std::size_t host : meeting.hosts)
            has_finished[host] = has_finished[host] || meeting.failure.empty();
    }
    for (const Meeting& meeting : seen.meetings) {
        for (const std::size_t end : both_ends) {
            const std::size_t host = meeting.hosts[end];
            if (!meeting.failure.empty() &&
                (meeting.failed_end ? meeting.failed_end == end : !has_finished[host]))
                failures[host] = &meeting.failure;
        }
    }
    for (std::size_t host = 0; host < seen.hosts.size(); ++host) {
        if (failures[host] != nullptr) {
            verdict.add({FindingKind::unfinished, host, std::nullopt, *failures[host]});
        } else if (!has_finished[host] && seen.hosts.size() > 2) {
            verdict.add({FindingKind::unfinished, host, std::nullopt,
                         "no host that it met finished the survey"});
        }
    }
    if (seen.meetings.empty() && seen.hosts.size() == 2)
        verdict.add({FindingKind::unfinished, std::nullopt, std::nullopt, "the hosts never met"});
}

void warn_if_cables_are_unseen(const Observations& seen, SurveyVerdict& verdict) {
    const auto partial = std::ranges::find(seen.meetings, Sight::counterparts, &Meeting::sight);
    if (partial == seen.meetings.end()) return;
    const bool is_one_host =
        seen.hosts[partial->hosts[0]].identity == seen.hosts[partial->hosts[1]].identity;
    verdict.add({FindingKind::no_cables, std::nullopt, std::nullopt,
                 is_one_host ? "both ends are on one host, so this tells nothing about the network"
                             : "no UDP datagram got through, so it is unknown where the cables "
                               "lead; a firewall may bar them"});
}

std::set<std::size_t> hosts_to_store(const Observations& seen) {
    std::map<std::pair<std::string, std::string>, std::set<std::size_t>> by_fabric;
    for (const Meeting& meeting : seen.meetings) {
        const Host& first = seen.hosts[meeting.hosts[0]];
        if (meeting.sight != Sight::none && first.identity != seen.hosts[meeting.hosts[1]].identity)
            by_fabric[{first.network, first.provider}].insert(meeting.hosts.begin(),
                                                              meeting.hosts.end());
    }
    std::set<std::size_t> most;
    for (auto& [fabric, hosts] : by_fabric) {
        if (hosts.size() > most.size()) most = std::move(hosts);
    }
    return most;
}

}  // namespace

const char* name_of(FindingKind kind) noexcept {
    constexpr std::array names{"down",          "dead",
                               "miscabled",     "detour",
                               "corrupt",       "slow",
                               "untested",      "unreliable",
                               "not_a_rail",    "fewer_rails",
                               "slow_together", "slow_accelerator",
                               "host_memory",   "under_calculated",
                               "no_cables",     "unfinished"};
    static_assert(names.size() == static_cast<std::size_t>(FindingKind::unfinished) + 1);
    return names[static_cast<std::size_t>(kind)];
}

void SurveyVerdict::add(Finding finding) {
    if (finding.port) {
        PortVerdict& port = ports[finding.host.value()][*finding.port];
        if (port.is_faulty) return;
        port.is_faulty = is_fault(finding.kind);
        port.is_either_end = finding.is_either_end;
    }
    findings.push_back(std::move(finding));
}

SurveyVerdict judge(const Observations& seen) {
    SurveyVerdict verdict;
    for (const Host& host : seen.hosts) verdict.ports.emplace_back(host.ports.size());
    judge_reach(seen, verdict);
    judge_rates(seen, verdict);
    warn_if_cables_are_unseen(seen, verdict);
    find_unfinished(seen, verdict);
    std::ranges::stable_sort(verdict.findings, {}, [](const Finding& finding) {
        return std::tuple(finding.kind, finding.host, finding.port);
    });
    return verdict;
}

Survey survey_to_store(const Observations& seen, const SurveyVerdict& verdict) {
    Survey survey{
        .time = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
        .wiring = verdict.wiring};
    for (const std::size_t at : hosts_to_store(seen)) {
        const Host& host = seen.hosts[at];
        survey.provider = provider_named(host.provider).value();
        survey.network = static_cast<Network>(find_network_row(host.network) - network_rows.data());
        SurveyedHost& entry = survey.hosts.emplace_back(read_surveyed_host(host.entry));
        for (std::size_t port = 0; port < host.ports.size(); ++port) {
            const PortVerdict& found = verdict.ports[at][port];
            SurveyedNic& nic = entry.nics.at(host.ports[port].id);
            nic.reached = found.reached;
            nic.is_either_end = found.is_either_end;
            if (found.reached == Reached::nobody) continue;
            nic.rate = Bandwidth::reported_gbps(found.gbps.value_or(0));
            nic.from_device_memory = nic.rate && !host.ports[port].accelerator.empty();
            nic.is_slow = found.is_slow;
        }
    }
    return survey;
}

}  // namespace ft::survey
