#include "core/surveyed.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "core/launch/process.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/load/fingerprint.hpp"
#include "topo/load/stored_survey.hpp"
#include "topo/system/link_mark.hpp"

namespace ft {
namespace {

NicHardware present_hardware(const Topology& topology, NicId id) {
    NicHardware hardware = hardware_of(topology.machine, id);
    if (topology.live)
        hardware.address = hardware_address(topology.live->sysfs, topology.machine.nics[id]);
    return hardware;
}

std::string present_link_mark(const Topology& topology, NicId id) {
    const auto& live = topology.live;
    return live ? link_mark(live->sysfs, boot_id(live->sysfs), topology.machine.nics[id]) : "";
}

}  // namespace

std::string surveyed_host_name() {
    const std::string given(trim(resolve(Setting::host_id)));
    return printable(given.empty() ? own_host_name() : given);
}

SurveyedNic describe_for_survey(const Topology& topology, NicId id) {
    SurveyedNic entry{present_hardware(topology, id), present_link_mark(topology, id)};
    if (const NicUse& use = topology.plan.nics[id]; use.evidence != Evidence::user)
        entry.was_rail = use.role == Role::rail;
    return entry;
}

Findings read_findings(const std::string& path, const std::string& host, Topology& topology) {
    HostKey key{host.empty() && topology.live ? surveyed_host_name() : printable(host)};
    std::vector<NicHardware> hardware;
    for (NicId id = 0; id < topology.machine.nics.size(); ++id) {
        hardware.push_back(present_hardware(topology, id));
        if (host.empty()) key.addresses.push_back(hardware.back().address);
    }
    // A recording does not tell when its links trained, so all holds as it was found.
    const auto has_mark = [&](NicId id, const std::string& mark) {
        if (!topology.live) return true;
        if (mark.empty() || mark != present_link_mark(topology, id)) return false;
        topology.link_marks.emplace_back(id, mark);
        return true;
    };
    Findings findings = match_survey(topology.machine, hardware, load_survey(path, key), has_mark);
    if (findings.title.host) return findings;
    const std::string why =
        key.name.empty()
            ? "a recording does not tell which host of the survey it is (--host names one)"
            : fmt::format("the survey has no host, or several, that could be {}", key.name);
    findings.warnings.push_back(why + ", so only the wiring comes from the survey");
    return findings;
}

bool has_same_links(const Topology& topology) {
    return std::ranges::all_of(topology.link_marks, [&](const auto& entry) {
        return present_link_mark(topology, entry.first) == entry.second;
    });
}

Topology without_survey(Topology topology) {
    topology.plan = make_plan(topology.machine, topology.filters);
    return topology;
}

std::string describe(const SurveyTitle& title) {
    const std::time_t seconds = title.time.time_since_epoch().count();
    std::tm utc{};
    gmtime_r(&seconds, &utc);
    // fmt's own format for a time has a static with a guard, on which a forked child could hang.
    return fmt::format("{}{}-{:02}-{:02} {:02}:{:02} UTC, through provider {}",
                       title.host ? "of " + *title.host + ", " : "", utc.tm_year + 1900,
                       utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min,
                       name_of(title.provider));
}

}  // namespace ft
