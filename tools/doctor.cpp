#include <algorithm>
#include <array>
#include <cerrno>

#include "core/compare/comparison.hpp"
#include "core/doctor/diagnose.hpp"
#include "core/doctor/metrics.hpp"
#include "core/doctor/report.hpp"
#include "core/launch/process.hpp"
#include "tools/facts.hpp"
#include "tools/findings.hpp"
#include "tools/json.hpp"
#include "tools/subcommands.hpp"
#include "tools/time_limit.hpp"
#include "topo/base/error.hpp"

namespace ft::tools {
namespace {

class DoctorCommand : public Subcommand {
    void declare(Options& options) override {
        options.optional("--expect", expect_, "FILE", "Hold the machine against this good capture");
        options.optional("--fail-on", fail_on_, "STATUS",
                         "Exit with 1 from problem (default), warning or unknown");
        options.list("--skip", skip_, "CHECK", "Leave these checks out");
        options.flag("--brief", brief_, "Print the worst finding in 80 bytes");
        options.flag("--prometheus", prometheus_, "Print metrics in Prometheus's text format");
        options.optional("-o,--output", output_, "FILE",
                         "With --prometheus: write them there, atomically");
        options.flag("--probe", probe_, "Also move data over each rail, within this host");
        options.optional("--timeout", timeout_, "SECONDS", "The limit for each step (30)");
    }

    int run(const Invocation& invocation) override {
        check_usage(invocation);
        threshold_ = about("--fail-on",
                           [&] { return doctor::parse_threshold(fail_on_.value_or("problem")); });
        const doctor::DiagnoseOptions options{
            .probe = probe_,
            .skip = about("--skip", [&] { return doctor::parse_checks(skip_.value_or("")); }),
            .host_name = own_host_name(),
            .limit = parse_time_limit(timeout_),
            .despite_hangs = true};

        Topology topology;
        std::vector<doctor::Finding> findings;
        try {
            findings = find(invocation, options, topology);
        } catch (const Error& error) {
            if (error.code() == ETIMEDOUT) give_up(error, options.limit);
            tell_monitor_of_failure(doctor::unread_machine(error.what()));
            throw;
        }
        print(findings, &topology, invocation);
        const bool fails = doctor::worst_of(findings) >= threshold_;
        if (!doctor::is_complete(findings)) exit_at_once(fails ? exit_problem : exit_bad_input);
        return fails ? exit_problem : exit_done;
    }

    void check_usage(const Invocation& invocation) const {
        if (std::ranges::count(std::array{brief_, prometheus_, invocation.json}, true) > 1)
            throw Error(EINVAL, "give only one of --brief, --prometheus and --json");
        if (output_ && !prometheus_) throw Error(EINVAL, "--output goes with --prometheus");
        if (output_ == "" || expect_ == "") throw Error(EINVAL, "a file's name is empty");
    }

    [[nodiscard]] std::vector<doctor::Finding> find(Invocation invocation,
                                                    doctor::DiagnoseOptions options,
                                                    Topology& topology) const {
        std::optional<Topology> expected;
        if (expect_)
            options.expected = &expected.emplace(open_beside(*expect_, invocation.request));
        std::unique_ptr<Watchdog> watchdog =
            watch_live_open(invocation, options.limit, [&](const std::string&) {
                tell_monitor_of_failure(doctor::late_machine(options.limit));
            });
        topology = open_afresh(invocation, options.limit);
        watchdog.reset();
        return doctor::diagnose(topology, options);
    }

    void print(const std::vector<doctor::Finding>& findings, const Topology* topology,
               const Invocation& invocation) const {
        if (brief_) {
            fmt::print("{}\n", doctor::findings_brief(findings, threshold_));
        } else if (prometheus_) {
            write_output(output_, doctor::metrics_text(findings, topology));
        } else if (invocation.json) {
            print_json(doctor::findings_json(findings));
        } else {
            print_findings(findings, invocation.verbose);
            fmt::print("\n{}\n", doctor::counts_text(findings));
        }
    }

    /// A monitor does not read standard error, and must not go on showing an older answer.
    void tell_monitor_of_failure(const doctor::Finding& finding) const {
        try {
            if (brief_ || prometheus_) print({finding}, nullptr, {});
        } catch (const std::exception& error) {
            print_error(error.what());
        }
    }

    [[noreturn]] void give_up(const Error& overrun, std::chrono::milliseconds limit) const {
        tell_monitor_of_failure(doctor::late_machine(limit));
        print_error(fmt::format(
            "{}; --timeout SECONDS gives it longer, as libfabric may need with many NICs",
            overrun.what()));
        exit_at_once(exit_bad_input);
    }

    std::optional<std::string> expect_;
    std::optional<std::string> fail_on_;
    std::optional<std::string> skip_;
    std::optional<std::string> output_;
    std::optional<std::string> timeout_;
    doctor::Status threshold_ = doctor::Status::problem;
    bool brief_ = false;
    bool prometheus_ = false;
    bool probe_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace ft::tools
