#include "core/survey/verdict_json.hpp"

#include <cmath>
#include <map>

namespace ft::survey {
namespace {

/// To 100 kb/s.
Json gbps_json(std::optional<double> gbps) {
    return gbps ? Json(std::round(*gbps * 1e4) / 1e4) : Json();
}

std::optional<double> best_of(const std::vector<Measurement>& all, PortPair ports) {
    std::optional<double> best;
    for (const Measurement& done : all) {
        if (done.ports == ports && done.is_on_course())
            best = std::max(best.value_or(0), done.gbps());
    }
    return best;
}

Json reach_json(const Observations& seen) {
    Json list = Json::array();
    for (const Meeting& meeting : seen.meetings) {
        const Host& local = seen.hosts[meeting.hosts[0]];
        const Host& remote = seen.hosts[meeting.hosts[1]];
        std::map<PortPair, bool> by_router;
        for (const Contact& contact : meeting.contacts)
            by_router.emplace(contact.ports, contact.by_router);
        for (const Measurement& done : meeting.alone) {
            if (done.gbps() > 0) by_router.emplace(done.ports, false);
        }
        for (const auto& [ports, is_routed] : by_router) {
            const auto together = best_of(meeting.together, ports);
            list.push_back({{"local", local.ports[ports[0]].name},
                            {"remote", remote.ports[ports[1]].name},
                            {"gbps", gbps_json(std::max(best_of(meeting.alone, ports), together))},
                            {"together_gbps", gbps_json(together)},
                            {"by_router", is_routed},
                            {"local_host", local.name},
                            {"remote_host", remote.name}});
        }
    }
    return list;
}

Json host_json(const Host& host, const std::vector<PortVerdict>& found) {
    Json nics = Json::array();
    for (std::size_t at = 0; at < found.size(); ++at) {
        const Port& port = host.ports[at];
        const PcieLink& link = found[at].accelerator_link;
        nics.push_back({{"name", port.name},
                        {"role", role_name(found[at])},
                        {"faulty", found[at].is_faulty},
                        {"gbps", gbps_json(found[at].gbps)},
                        {"together_gbps", gbps_json(found[at].together_gbps)},
                        {"calculated_gbps", gbps_json(port.calculated_gbps)},
                        {"accelerator", json_of(port.accelerator)},
                        {"accelerator_megatransfers", json_of(link.megatransfers)},
                        {"accelerator_lanes", json_of(link.lanes)}});
    }
    return {{"name", host.name}, {"provider", json_of(host.provider)}, {"nics", std::move(nics)}};
}

Json finding_json(const Observations& seen, const Finding& finding) {
    const Host* const host = finding.host ? &seen.hosts[*finding.host] : nullptr;
    return {
        {"kind", name_of(finding.kind)},
        {"host", host != nullptr ? Json(host->name) : Json()},
        {"nic", host != nullptr && finding.port ? Json(host->ports[*finding.port].name) : Json()},
        {"what", finding.what},
        {"either_end", finding.is_either_end}};
}

}  // namespace

const char* role_name(const PortVerdict& port) noexcept { return port.is_rail ? "rail" : "side"; }

Json verdict_json(const Observations& seen, const SurveyVerdict& verdict) {
    Json body{{"faults", Json::array()},
              {"warnings", Json::array()},
              {"unfinished", Json::array()},
              {"wiring", verdict.wiring ? Json(name_of(*verdict.wiring)) : Json()},
              {"hosts", Json::array()},
              {"reach", reach_json(seen)}};
    for (const Finding& finding : verdict.findings) {
        const char* const list = is_fault(finding.kind)                    ? "faults"
                                 : finding.kind == FindingKind::unfinished ? "unfinished"
                                                                           : "warnings";
        body[list].push_back(finding_json(seen, finding));
    }
    for (std::size_t host = 0; host < seen.hosts.size(); ++host)
        body["hosts"].push_back(host_json(seen.hosts[host], verdict.ports[host]));
    return body;
}

}  // namespace ft::survey
