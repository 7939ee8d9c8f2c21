#include <fmt/format.h>

#include "core/compare/comparison.hpp"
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

void print_differences(const std::vector<Difference>& found) {
    const std::string* title = nullptr;
    for (const Difference& difference : found) {
        if (title == nullptr || *title != difference.label.title)
            fmt::print("\n{}\n", printable(difference.label.title));
        title = &difference.label.title;
        if (difference.property == presence) {
            fmt::print("  only in {}\n", difference.a == "yes" ? "A" : "B");
        } else {
            print_wrapped(difference.a + " -> " + difference.b, "  " + difference.property + ": ");
        }
    }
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

        const auto [a, b, found] = compare_machines(a_, std::move(second), own_host_name());
        print_warnings_of(a);
        print_warnings_of(b);
        if (invocation.json) {
            print_json({{"differences", differences_json(found)}});
        } else {
            const std::string live = input.empty() ? "this machine" : input;
            fmt::print("A: {}\nB: {}\n", printable(a_),
                       printable(invocation.sample.empty() ? live : "sample " + invocation.sample));
            print_differences(found);
        }
        return found.empty() ? exit_done : exit_problem;
    }

    std::string a_;
    std::optional<std::string> b_;
};

}  // namespace

std::unique_ptr<Subcommand> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace ft::tools
