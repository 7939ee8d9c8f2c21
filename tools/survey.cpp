#include "core/survey/two_hosts.hpp"
#include "tools/subcommands.hpp"
#include "tools/survey_report.hpp"
#include "tools/time_limit.hpp"
#include "topo/base/error.hpp"

namespace ft::tools {
namespace {

class SurveyCommand : public Subcommand {
    void declare(Options& options) override {
        options.optional("-o,--output", output_.file, "FILE", "Store the findings, for --survey");
        options.optional("--timeout", timeout_, "SECONDS", "The longest wait for an answer (30)");
        options.flag("--peer", is_peer_, "Be the other end, on standard input and output");
        options.words("command", command_, 0, "COMMAND",
                      "Starts the peer. For many hosts, use `fabtopo-mpi survey`");
    }

    int run(const Invocation& invocation) override {
        if (invocation.request.input || !invocation.sample.empty())
            throw Error(EINVAL, "a survey needs the live machine, not --input or --sample");
        if (is_peer_ && (!command_.empty() || output_.file))
            throw Error(EINVAL, "--peer takes neither a command nor --output");
        if (!is_peer_ && command_.empty()) {
            throw Error(EINVAL,
                        "give the command that starts the other end, as in: fabtopo survey -- ssh "
                        "HOST fabtopo survey --peer");
        }
        survey::Station station(invocation.request, timeout_
                                                        ? std::optional(parse_time_limit(timeout_))
                                                        : std::nullopt);
        if (is_peer_) {
            about("the survey's other end", [&] { survey::serve_standard_streams(station); });
            return exit_done;
        }
        output_.json = invocation.json;
        output_.verbose = invocation.verbose;
        check_survey_output(output_);
        survey::catch_interruptions();
        return conclude_survey(survey::survey_two_hosts(station, command_, print_error), output_);
    }

    SurveyOutput output_;
    std::optional<std::string> timeout_;
    bool is_peer_ = false;
    std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Subcommand> make_survey_command() { return std::make_unique<SurveyCommand>(); }

}  // namespace ft::tools
