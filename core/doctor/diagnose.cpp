#include "core/doctor/diagnose.hpp"

#include <algorithm>
#include <iterator>

#include "core/compare/comparison.hpp"
#include "core/compare/properties.hpp"
#include "core/doctor/expectation.hpp"
#include "core/doctor/facts.hpp"
#include "core/doctor/probe.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::doctor {
namespace {

Finding unfinished_finding(const std::string& step) {
    return {timeout_check,
            {"host"},
            {Status::unknown, step, "a fault there would go unseen, and a driver may be stuck",
             "see the kernel's log; --timeout gives a slow machine longer, and idle NVIDIA GPUs "
             "answer sooner with nvidia-persistenced"}};
}

}  // namespace

std::vector<Finding> diagnose(Topology& topology, const DiagnoseOptions& options) {
    if (options.probe && !topology.live)
        throw Error(EINVAL, "--probe needs the live machine, and this is a recording");
    const auto wants = [&](const std::string& check) { return !options.skip.contains(check); };
    // Without RDMA no check needs these facts, though a capture that is expected may have them.
    const bool needed = has_rdma_fabric(topology.plan) || options.expected != nullptr;
    const Unfinished unfinished = (options.despite_hangs ? add_facts_despite_hangs : add_facts)(
        topology, options.limit,
        {.libfabric = needed && wants("libfabric"),
         .dmabuf = needed && (wants("dma-buf") || wants("peer-memory")),
         .neighbours = options.expected != nullptr && wants(expect_check) &&
                       wants(connection_facts) && names_switches(options.expected->machine)});

    std::vector<Finding> findings;
    findings.reserve(unfinished.steps.size());
    for (const std::string& step : unfinished.steps) findings.push_back(unfinished_finding(step));
    std::vector<Finding> own = examine(topology);
    std::erase_if(own, [&](const Finding& finding) { return !wants(finding.check); });
    if (options.expected != nullptr && wants(expect_check)) {
        std::ranges::move(check_expectation(topology, options, unfinished, own),
                          std::back_inserter(findings));
    }
    std::ranges::move(own, std::back_inserter(findings));
    if (options.probe && wants(probe_check))
        std::ranges::move(probe_rails(topology, options.limit), std::back_inserter(findings));
    // The live machine lacks facts only after a step that did not finish, which has a finding of
    // its own.
    std::erase_if(findings, [&, unrecorded = not_recorded().what](const Finding& finding) {
        return unfinished.kernel && finding.diagnosis.what == unrecorded;
    });
    return findings;
}

std::set<std::string> parse_checks(std::string_view list) {
    std::vector<std::string> known = check_names();
    known.insert(known.end(), {connection_facts, version_facts});
    std::set<std::string> checks;
    for (const std::string& name : split(list, ',')) {
        if (std::ranges::count(known, lower(name)) == 0)
            throw Error(EINVAL, "there is no check '{}'; the checks are {}", name, in_words(known));
        checks.insert(lower(name));
    }
    return checks;
}

Status parse_threshold(std::string_view word) {
    for (const Status status : {Status::problem, Status::warning, Status::unknown}) {
        if (lower(trim(word)) == name_of(status)) return status;
    }
    throw Error(EINVAL, "'{}' is none of problem, warning and unknown", word);
}

Finding unread_machine(const std::string& cause) {
    return {discovery_check,
            {"host"},
            {Status::unknown, cause, "no check was made", "run `fabtopo doctor` there by hand"}};
}

Finding late_machine(std::chrono::milliseconds limit) {
    return unread_machine("reading this machine " + timed_out_text(limit));
}

}  // namespace ft::doctor
