#include "core/compare/fleet.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

/// Lost devices first, and what merely follows from other differences last.
void print_departures(std::vector<Difference> found, bool verbose) {
    constexpr std::size_t most_listed = 8;
    std::ranges::stable_sort(found, {}, [](const Difference& difference) {
        return std::pair(difference.property != presence, difference.nature == Nature::consequence);
    });
    const std::size_t listed = verbose ? found.size() : std::min(found.size(), most_listed);
    for (std::size_t at = 0; at < listed; ++at) {
        const Difference& one = found[at];
        std::string what = fmt::format("{} {} instead of {}", one.property, one.b, one.a);
        if (one.property == presence) what = one.is_less ? "missing" : "extra";
        print_wrapped(one.label.title + ": " + what, "  - ");
    }
    if (listed < found.size()) fmt::print("  and {} more (-v lists them)\n", found.size() - listed);
}

void print_fleet(const Fleet& fleet, bool verbose) {
    constexpr std::size_t most_usual_named = 3;
    std::size_t total = 0;
    for (const FleetGroup& group : fleet.groups) total += group.files.size();
    for (const auto& [files, found] : fleet.groups) {
        if (!found.empty()) {
            print_wrapped(join(files, " "), fmt::format("Odd ({}): ", files.size()));
            print_departures(found, verbose);
        } else {
            std::vector<std::string> named = files;
            if (!verbose && named.size() > most_usual_named) {
                named.resize(most_usual_named);
                named.push_back(fmt::format("and {} more", files.size() - most_usual_named));
            }
            const char* const role = 2 * files.size() > total ? "Majority" : "Largest group";
            print_wrapped(join(named, " "), fmt::format("{} ({}): ", role, files.size()));
        }
        fmt::print("\n");
    }
    const std::size_t odd = fleet.groups.empty() ? 0 : total - fleet.groups.front().files.size();
    fmt::print("{}: {} alike, {} odd, {} unread\n", counted(total + fleet.unread.size(), "file"),
               total - odd, odd, fleet.unread.size());
}

class FleetCommand : public Subcommand {
    void declare(Options& options) override {
        options.files("files", files_, "Captures, or anything that --input takes");
    }

    int run(const Invocation& invocation) override {
        if (invocation.request.input || !invocation.sample.empty())
            throw Error(EINVAL, "fleet takes its machines as files, not from --input or --sample");

        const Fleet fleet = survey_fleet(files_, invocation.request);
        for (const UnreadFile& bad : fleet.unread) print_error(bad.error);
        if (invocation.json) {
            print_json(fleet_json(fleet));
        } else {
            print_fleet(fleet, invocation.verbose);
        }
        if (fleet.groups.size() > 1) return exit_problem;
        return fleet.unread.empty() ? exit_done : exit_bad_input;
    }

    std::vector<std::string> files_;
};

}  // namespace

std::unique_ptr<Subcommand> make_fleet_command() { return std::make_unique<FleetCommand>(); }

}  // namespace ft::tools
