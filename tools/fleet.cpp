#include "core/compare/fleet.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/compare/properties.hpp"
#include "core/doctor/diagnose.hpp"
#include "tools/findings.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

void print_departures(const std::vector<Difference>& differences, bool verbose) {
    constexpr std::size_t most_listed = 8;
    const std::vector<SummedDifference> found = sum_up(differences, verbose);
    const std::size_t listed = verbose ? found.size() : std::min(found.size(), most_listed);
    for (std::size_t at = 0; at < listed; ++at) {
        const auto& [title, one] = found[at];
        std::string what = fmt::format("{} {} instead of {}", one.property, one.b, one.a);
        if (one.property == presence) what = one.trend == Trend::worse ? "missing" : "extra";
        if (!one.note.empty()) what += "; " + one.note;
        print_wrapped(fmt::format("{}: {}", title, what), "  - ");
    }
    if (listed < found.size()) fmt::print("  and {} more (-v lists them)\n", found.size() - listed);
}

std::string some_of(std::vector<std::string> files, bool verbose) {
    constexpr std::size_t most_named = 3;
    if (verbose || files.size() <= most_named) return join(files, " ");
    const std::size_t more = files.size() - most_named;
    files.resize(most_named);
    return fmt::format("{} and {} more", join(files, " "), more);
}

/// `of_model` is empty where the fleet has one model.
void print_faults(const FleetModel& model, const std::string& of_model, bool verbose) {
    for (const auto& [files, found] : model.odd) {
        print_wrapped(join(files, " "),
                      fmt::format("Odd{} ({}): ", of_model, counted(files.size(), "file")));
        print_departures(found, verbose);
        fmt::print("\n");
    }
    for (const auto& [files, findings] : model.problems) {
        // A few machines with a problem must each be found.
        print_wrapped(some_of(files, verbose || 2 * files.size() <= model.size),
                      fmt::format("Problems{} ({} of {}): ", of_model, files.size(),
                                  counted(model.size, "file")));
        print_findings(findings, verbose);
        fmt::print("\n");
    }
}

void print_majority(const FleetModel& model, const std::string& of_model, bool verbose) {
    const char* role = 2 * model.usual.size() > model.size ? "Majority" : "Largest group";
    if (!model.odd.empty() && model.odd.front().files.size() == model.usual.size())
        role = "Winner of a tie";
    print_wrapped(some_of(model.usual, verbose),
                  fmt::format("{}{} ({}): ", role, of_model, counted(model.usual.size(), "file")));
    for (const auto& [files, gap] : model.gaps) {
        print_wrapped(
            fmt::format("{}, in {}", gap_text(gap),
                        files.size() == model.size ? "all files" : some_of(files, verbose)),
            "  Not compared: ");
    }
    fmt::print("\n");
}

void print_fleet(const Fleet& fleet, bool verbose) {
    for (const auto print_part : {print_faults, print_majority}) {
        for (std::size_t at = 0; at < fleet.models.size(); ++at) {
            print_part(fleet.models[at],
                       fleet.models.size() > 1 ? fmt::format(" of model {}", at + 1) : "", verbose);
        }
    }
    std::size_t total = 0;
    std::size_t usual = 0;
    std::size_t with_problems = 0;
    for (const FleetModel& model : fleet.models) {
        total += model.size;
        usual += model.usual.size();
        std::set<std::string> faulty;
        for (const FleetProblems& shared : model.problems)
            faulty.insert(shared.files.begin(), shared.files.end());
        for (const std::string& file : model.usual) with_problems += faulty.count(file);
    }
    fmt::print("{}{}: {} alike{}, {} odd, {} unread\n",
               counted(total + fleet.unread.size(), "file"),
               fleet.models.size() > 1 ? " of " + counted(fleet.models.size(), "model") : "", usual,
               with_problems > 0 ? fmt::format(" ({} with problems)", with_problems) : "",
               total - usual, fleet.unread.size());
}

class FleetCommand : public Subcommand {
    void declare(Options& options) override {
        options.list("--skip", skip_, "CHECK", "Leave these checks of doctor out, and their facts");
        options.files("files", files_, "Captures, or anything that --input takes");
    }

    int run(const Invocation& invocation) override {
        if (invocation.request.input || !invocation.sample.empty())
            throw Error(EINVAL, "fleet takes its machines as files, not from --input or --sample");

        const Fleet fleet = compare_fleet(files_, invocation.request, about("--skip", [&] {
                                              return doctor::parse_checks(skip_.value_or(""));
                                          }));
        for (const UnreadFile& bad : fleet.unread) print_error(bad.error);
        if (invocation.json) {
            print_json(fleet_json(fleet));
        } else {
            print_fleet(fleet, invocation.verbose);
        }
        if (fleet.has_faults()) return exit_problem;
        return fleet.unread.empty() ? exit_done : exit_bad_input;
    }

    std::vector<std::string> files_;
    std::optional<std::string> skip_;
};

}  // namespace

std::unique_ptr<Subcommand> make_fleet_command() { return std::make_unique<FleetCommand>(); }

}  // namespace ft::tools
