#include <utility>

#include <fmt/format.h>

#include "core/compare/comparison.hpp"
#include "core/compare/properties.hpp"
#include "core/compare/summary.hpp"
#include "core/launch/process.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/samples.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

void print_comparison(const Comparison& comparison, bool verbose) {
    const std::vector<SummedDifference> found = sum_up(comparison.differences, verbose);
    std::string heading;
    for (const auto& [title, one] : found) {
        if (std::exchange(heading, title) != title) fmt::print("\n{}\n", printable(title));
        if (one.property == presence) {
            fmt::print("  only in {}\n", one.a == "yes" ? "A" : "B");
        } else {
            print_wrapped(one.a + " -> " + one.b + (one.note.empty() ? "" : "; " + one.note),
                          "  " + one.property + ": ");
        }
    }
    if (!comparison.gaps.empty()) fmt::print("\n");
    for (const SummedGap& gap : sum_up(comparison.gaps))
        print_wrapped(gap_text(gap), "Not compared: ");
    fmt::print("\n{}\n", found.empty() ? "No differences" : counted(found.size(), "difference"));
}

class DiffCommand : public Subcommand {
    void declare(Options& options) override {
        options.required("A", a_, "FILE", "Anything that --input takes");
        options.optional("B", b_, "FILE", "The other; by default this machine");
    }

    int run(const Invocation& invocation) override {
        if (b_ && (invocation.request.input || !invocation.sample.empty()))
            throw Error(EINVAL, "diff compares two machines; --input or --sample names a third");
        if (a_.empty() || b_ == "") throw Error(EINVAL, "a file's name is empty");
        Request second = invocation.request;
        if (b_) second.input = b_;
        if (!invocation.sample.empty()) second.machine = make_sample(invocation.sample);
        const std::string input = resolve(Setting::input, second.input);

        const auto [a, b, comparison, unfinished] =
            compare_machines(a_, std::move(second), own_host_name());
        print_warnings_of(a);
        print_warnings_of(b);
        for (const std::string& step : unfinished) print_error(step);
        if (invocation.json) {
            Json gaps = Json::array();
            for (const SummedGap& gap : sum_up(comparison.gaps)) gaps.push_back(gap_json(gap));
            print_json({{"differences", differences_json(comparison.differences)},
                        {"not_compared", gaps}});
        } else {
            const std::string live = input.empty() ? "this machine" : input;
            fmt::print("A: {}\nB: {}\n", printable(a_),
                       printable(invocation.sample.empty() ? live : "sample " + invocation.sample));
            print_comparison(comparison, invocation.verbose);
        }
        if (!comparison.differences.empty()) return exit_problem;
        return unfinished.empty() ? exit_done : exit_bad_input;
    }

    std::string a_;
    std::optional<std::string> b_;
};

}  // namespace

std::unique_ptr<Subcommand> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace ft::tools
