#include <algorithm>
#include <cmath>
#include <iterator>

#include "tools/command.hpp"
#include "tools/doctor/checks.hpp"
#include "tools/doctor/facts.hpp"
#include "tools/doctor/probe.hpp"
#include "tools/doctor/report.hpp"
#include "tools/doctor/worker.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::doctor {
namespace {

std::chrono::milliseconds parse_time_limit(const std::string& text) {
    constexpr double most_seconds = 3600;
    std::string_view rest;
    const double seconds = leading_number(trim(text), &rest).value_or(0);
    if (seconds <= 0 || seconds > most_seconds || !rest.empty())
        throw Error(EINVAL, "--timeout: '{}' is not a number of seconds up to {}", text,
                    most_seconds);
    return std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000)));
}

class DoctorCommand : public tools::Subcommand {
    void declare(tools::Options& options) override {
        options.flag("--probe", probe_, "Also move data over each rail, within this host");
        options.optional("--timeout", timeout_, "SECONDS", "For each probe and each runtime (30)");
    }

    int run(const tools::Invocation& invocation) override {
        if (is_worker()) {
            serve([](const Topology& topology, const Runtimes& runtimes,
                     const std::string& question) {
                return is_probe(question) ? answer_probe(topology, runtimes, question)
                                          : answer_about_facts(topology, runtimes, question);
            });
        }
        const std::chrono::milliseconds limit =
            timeout_ ? parse_time_limit(*timeout_) : default_time_limit;
        const Topology topology = open_with_facts(invocation, limit);
        if (probe_ && !topology.live)
            throw Error(EINVAL, "--probe needs the live machine, and this is a recording");

        std::vector<Finding> findings = examine(topology);
        if (probe_) std::ranges::move(probe_rails(topology, limit), std::back_inserter(findings));
        if (invocation.json) {
            print_findings_json(findings);
        } else {
            print_findings(findings, invocation.verbose);
        }
        return worst_of(findings) == Status::problem ? tools::exit_problem : tools::exit_done;
    }

    bool probe_ = false;
    std::optional<std::string> timeout_;
};

const bool doctor_enlisted =
    tools::enlist<DoctorCommand>(90, "doctor", "Check the way from each accelerator to its rails");

}  // namespace
}  // namespace ft::doctor
