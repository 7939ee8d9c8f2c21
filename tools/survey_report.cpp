#include "tools/survey_report.hpp"

#include <unistd.h>

#include <filesystem>

#include "core/compare/votes.hpp"
#include "core/survey/twins.hpp"
#include "core/survey/verdict_json.hpp"
#include "tools/command.hpp"
#include "tools/layout.hpp"
#include "topo/base/atomic_file.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/survey_file.hpp"
#include "topo/model/pcie_link.hpp"

namespace ft::tools {
namespace {

using survey::FindingKind;
using survey::Observations;

constexpr std::size_t most_findings_listed = 20;
constexpr std::size_t most_hosts_named = 6;

std::string hosts_in_words(std::vector<std::string> hosts, bool verbose) {
    if (const std::size_t count = hosts.size(); !verbose && count > most_hosts_named) {
        hosts.resize(most_hosts_named - 1);
        hosts.push_back(fmt::format("{} more hosts", count - hosts.size()));
    }
    return in_words(hosts);
}

/// Findings that differ only in their hosts, or only in their NICs, are one line. The lines keep
/// the order of the verdict.
std::vector<std::string> finding_lines(const Observations& seen,
                                       const survey::SurveyVerdict& verdict, bool verbose,
                                       bool (*is_wanted)(FindingKind)) {
    struct Listed {
        std::string what;
        std::string subject;  // a host, and then the NICs
        std::vector<std::string> names;
    };
    KeyedList<Listed> by_host;
    for (const survey::Finding& finding : verdict.findings) {
        if (!is_wanted(finding.kind)) continue;
        const std::string what = finding.what + (finding.is_either_end ? " [either end]" : "");
        const survey::Host* const host = finding.host ? &seen.hosts[*finding.host] : nullptr;
        Listed& listed = by_host[fmt::format("{}\n{}", finding.host.value_or(0), what)];
        listed.what = what;
        if (host != nullptr) listed.subject = host->name;
        if (host != nullptr && finding.port)
            listed.names.push_back(host->ports[*finding.port].name);
    }
    KeyedList<Listed> by_nics;
    for (const auto& [what, host, nics] : std::move(by_host).take()) {
        Listed& listed = by_nics[fmt::format("{}\n{}", in_words(nics), what)];
        listed.what = what;
        listed.subject = in_words(nics);
        if (!host.empty()) listed.names.push_back(host);
    }
    std::vector<std::string> lines;
    for (const auto& [what, nics, hosts] : std::move(by_nics).take()) {
        lines.push_back(fmt::format("{}{}{}{}{}", nics, nics.empty() ? "" : " of ",
                                    hosts_in_words(hosts, verbose), hosts.empty() ? "" : ": ",
                                    what));
    }
    return lines;
}

void print_findings(const char* heading, const Observations& seen,
                    const survey::SurveyVerdict& verdict, bool verbose,
                    bool (*is_wanted)(FindingKind)) {
    const std::vector<std::string> lines = finding_lines(seen, verdict, verbose, is_wanted);
    if (lines.empty()) return;
    fmt::print("{}\n", heading);
    const std::size_t listed =
        verbose ? lines.size() : std::min(lines.size(), most_findings_listed);
    for (std::size_t at = 0; at < listed; ++at) print_wrapped(lines[at], "  - ");
    if (listed < lines.size()) fmt::print("  and {} more (-v lists them)\n", lines.size() - listed);
    fmt::print("\n");
}

std::string picture_row(const survey::Meeting& meeting, std::size_t port, std::size_t width) {
    std::string row(width, '.');
    for (const auto& [ports, by_router] : meeting.contacts) {
        if (ports[0] == port) row[ports[1]] = by_router ? 'r' : 'x';
    }
    return row;
}

void print_picture(const Observations& seen, const survey::SurveyVerdict& verdict,
                   const survey::Meeting& meeting) {
    const survey::Host& own = seen.hosts[meeting.hosts[0]];
    const survey::Host& other = seen.hosts[meeting.hosts[1]];
    print_wrapped(
        fmt::format("Which NICs of {} (rows) reach which of {} (columns): x directly, r through a "
                    "router, . not at all",
                    own.name, other.name));
    std::string digits;
    std::vector<std::string> across;
    for (const survey::Port& port : other.ports) {
        across.push_back(fmt::format("{} is {}", digits.size(), port.name));
        digits += static_cast<char>('0' + digits.size() % 10);
    }
    const auto rate = [](std::optional<double> gbps) {
        return gbps ? survey::rate_text(*gbps) : "-";
    };
    Table table;
    table.add_row({"", digits, "role", "alone", "together", "memory"});
    for (std::size_t at = 0; at < own.ports.size(); ++at) {
        const survey::PortVerdict& found = verdict.ports[meeting.hosts[0]][at];
        std::string memory = own.ports[at].accelerator.empty() ? "host" : own.ports[at].accelerator;
        if (rate_of(found.accelerator_link)) memory += " at " + pcie_text(found.accelerator_link);
        table.add_row({own.ports[at].name, picture_row(meeting, at, other.ports.size()),
                       survey::role_name(found), rate(found.gbps), rate(found.together_gbps),
                       found.gbps ? memory : "-"});
    }
    table.print();
    print_wrapped(join(across, ", "), "  Columns: ");
    print_wrapped("alone is while only that NIC sends, and together while all rails do",
                  "  Rates:   ");
    fmt::print("\n");
}

/// Of many, one between healthy hosts shows the network best.
const survey::Meeting* meeting_to_show(const Observations& seen,
                                       const survey::SurveyVerdict& verdict) {
    const auto blemishes = [&](const survey::Meeting& meeting) {
        std::ptrdiff_t faulty = 0;
        for (const std::size_t host : meeting.hosts)
            faulty +=
                std::ranges::count(verdict.ports[host], true, &survey::PortVerdict::is_faulty);
        return std::tuple(meeting.sight == survey::Sight::none, faulty, !meeting.failure.empty(),
                          meeting.hosts);
    };
    const auto best = std::ranges::min_element(seen.meetings, {}, blemishes);
    return best == seen.meetings.end() || best->sight == survey::Sight::none ? nullptr : &*best;
}

const char* wiring_text(Wiring wiring) {
    if (wiring.isolated) {
        return wiring.routed ? "each rail is a network of its own, with routers inside each"
                             : "each rail is a network of its own";
    }
    return wiring.routed ? "routers join the rails" : "the rails meet without a router";
}

void print_summary(const Observations& seen, const survey::SurveyVerdict& verdict) {
    if (verdict.wiring) {
        print_wrapped(
            fmt::format("{} (--wiring {})", wiring_text(*verdict.wiring), name_of(*verdict.wiring)),
            "Wiring: ");
    }
    std::vector<double> rates;
    std::size_t faulty = 0;
    for (const auto& ports : verdict.ports) {
        for (const survey::PortVerdict& port : ports) {
            faulty += port.is_faulty ? 1U : 0U;
            if (port.gbps && !port.is_faulty && !port.is_slow) rates.push_back(*port.gbps);
        }
    }
    std::string sound = counted(rates.size(), "NIC") + " passed";
    if (!rates.empty()) {
        const auto [least, most] = std::ranges::minmax(rates);
        sound += " at " + survey::rate_text(least);
        if (!sound.ends_with(" " + survey::rate_text(most)))
            sound += " to " + survey::rate_text(most);
    }
    print_wrapped(fmt::format("{}: {} failed, {}{}", counted(seen.hosts.size(), "host"),
                              counted(faulty, "NIC"), sound,
                              verdict.is_complete() ? "" : "; the survey is not complete"));
}

void print_survey(const Observations& seen, const survey::SurveyVerdict& verdict, bool verbose) {
    print_findings("Faults", seen, verdict, verbose, survey::is_fault);
    if (std::ranges::any_of(verdict.findings, &survey::Finding::is_either_end)) {
        print_wrapped(
            "The fault is at one of the ends or between them. A survey with another host tells "
            "which. A stored survey passes both ends over, so run it again after the repair.",
            "  [either end]: ");
        fmt::print("\n");
    }
    print_findings("Not finished", seen, verdict, verbose,
                   [](FindingKind kind) { return kind == FindingKind::unfinished; });
    print_findings("Warnings", seen, verdict, verbose, [](FindingKind kind) {
        return !survey::is_fault(kind) && kind != FindingKind::unfinished;
    });
    if (const survey::Meeting* const meeting = meeting_to_show(seen, verdict))
        print_picture(seen, verdict, *meeting);
    print_summary(seen, verdict);
}

/// A survey that was cut short does not replace an earlier one.
void store_survey(const Observations& seen, const survey::SurveyVerdict& verdict,
                  const std::string& file) {
    const Survey found = survey::survey_to_store(seen, verdict);
    if (found.hosts.empty())
        throw Error(ENODATA, "{} is not written, since no two different hosts have met", file);
    const bool is_cut_short =
        seen.was_interrupted ||
        std::ranges::none_of(seen.meetings, &std::string::empty, &survey::Meeting::failure);
    if (is_cut_short && std::filesystem::is_regular_file(file))
        throw Error(EEXIST, "{} stays as it is, since this survey was cut short", file);
    about("cannot write " + file, [&] { write_file_atomically(file, write_survey(found)); });
}

}  // namespace

void check_survey_output(const SurveyOutput& output) {
    if (!output.file) return;
    if (output.file->empty() || output.file == "-")
        throw Error(EINVAL,
                    "--output needs the name of a file; the verdict goes to standard output");
    const std::filesystem::path path = std::filesystem::absolute(*output.file);
    const bool is_folder = std::filesystem::is_directory(path);
    if (is_folder ||
        (access(path.c_str(), W_OK) != 0 && access(path.parent_path().c_str(), W_OK) != 0))
        throw Error(EINVAL, "cannot write {}: {}", *output.file,
                    error_text(is_folder ? EISDIR : errno));
}

int conclude_survey(const Observations& seen, const SurveyOutput& output) {
    const survey::SurveyVerdict verdict = survey::judge(seen);
    if (output.json) {
        fmt::print("{}", json_document(survey::verdict_json(seen, verdict)));
    } else {
        print_survey(seen, verdict, output.verbose);
    }
    const int code = std::fflush(stdout) == 0 ? 0 : errno;
    if (output.file) store_survey(seen, verdict, *output.file);
    if (code != 0) throw Error(code, "cannot write the output: {}", error_text(code));
    if (verdict.has_fault()) return exit_problem;
    return verdict.is_complete() ? exit_done : exit_bad_input;
}

}  // namespace ft::tools
