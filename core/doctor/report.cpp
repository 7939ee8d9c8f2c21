#include "core/doctor/report.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "core/wording.hpp"
#include "topo/base/text.hpp"

namespace ft::doctor {
namespace {

/// Findings of one check, with one status, cost and mend.
struct Alike {
    struct Wording {
        std::string what;
        std::vector<std::string> devices{};
    };

    const Finding* first;
    std::vector<Wording> wordings{};

    [[nodiscard]] Status status() const { return first->diagnosis.status; }
    /// Of the wordings from that one on.
    [[nodiscard]] std::vector<std::string> devices(std::size_t from = 0) const {
        std::vector<std::string> names;
        for (; from < wordings.size(); ++from)
            names.insert(names.end(), wordings[from].devices.begin(), wordings[from].devices.end());
        return names;
    }
};

/// Whether a finding says less than others of its status. It names an accelerator that suffers from
/// a NIC's fault, or only what was not compared.
bool is_secondary(const Finding& finding) {
    return finding.check == "rails" || finding.check == "balance" || finding.check == "distance" ||
           (finding.check == expect_check && finding.diagnosis.status == Status::unknown);
}

/// The gravest first, and causes before their effects. Repeats are left out.
std::vector<Alike> group_alike(const std::vector<Finding>& findings) {
    using Key = std::tuple<std::string, Status, std::string, std::string, std::string>;
    std::vector<Alike> groups;
    std::map<Key, std::size_t> places;
    std::map<std::pair<std::size_t, std::string>, std::size_t> wordings;
    for (const Finding& finding : findings) {
        if (finding.is_repeat) continue;
        const auto& [status, what, cost, mend] = finding.diagnosis;
        // In these, another wording is another matter.
        const bool apart = status == Status::ok || finding.check == expect_check ||
                           finding.check == probe_check || finding.check == timeout_check;
        const auto [place, is_new] = places.try_emplace(
            {finding.check, status, apart ? what : "", cost, mend}, groups.size());
        if (is_new) groups.push_back({&finding});
        auto& known = groups[place->second].wordings;
        const auto [wording, is_first] = wordings.try_emplace({place->second, what}, known.size());
        if (is_first) known.push_back({what});
        known[wording->second].devices.push_back(finding.device.name);
    }
    std::ranges::stable_sort(groups, std::greater{}, [](const Alike& group) {
        return std::pair(group.status(),
                         group.status() == Status::ok || !is_secondary(*group.first));
    });
    return groups;
}

std::string devices_text(std::vector<std::string> names, Status status, bool verbose) {
    constexpr std::size_t most_named = 8;
    if (verbose || names.size() == 1) return join(names, ", ");
    if (status == Status::ok) return counted(names.size(), "device");
    if (names.size() <= most_named) return join(names, ", ");
    const std::size_t more = names.size() - most_named / 2;
    names.resize(most_named / 2);
    return fmt::format("{} and {} more (-v lists them)", join(names, ", "), more);
}

std::vector<std::string> lines_of(const Alike& group, bool verbose) {
    constexpr std::size_t most_worded = 3;
    const std::size_t worded =
        verbose || group.wordings.size() <= most_worded ? group.wordings.size() : 1;
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < worded; ++at) {
        const auto& [what, devices] = group.wordings[at];
        lines.push_back(fmt::format("[{}] {}: {}", group.first->check,
                                    devices_text(devices, group.status(), verbose),
                                    said_of(devices.size(), what)));
    }
    if (worded < group.wordings.size())
        lines.push_back("Likewise " + devices_text(group.devices(worded), group.status(), verbose));
    return lines;
}

void add_paragraphs(std::vector<Paragraph>& text, const std::vector<std::string>& lines,
                    const Diagnosis& diagnosis) {
    const std::string indent(9, ' ');
    const Status status = diagnosis.status;
    // Only the entries that are ok stand together.
    if (!text.empty() && text.back().status != Status::ok) text.emplace_back();
    for (const std::string& line : lines) {
        const bool is_first = &line == lines.data();
        text.push_back({is_first ? fmt::format("{:<9}", name_of(status)) : indent, line, status});
    }
    if (status == Status::ok) return;
    text.push_back({indent + "Cost: ", diagnosis.cost});
    text.push_back({indent + "Mend: ", diagnosis.mend});
}

/// Kubernetes's node-problem-detector keeps no more.
constexpr std::size_t brief_bytes = 80;

/// Cuts at the end of a clause, else of a word, but not within the first `head` bytes if they fit.
std::string cut_to_brief(std::string line, std::size_t head) {
    if (line.size() <= brief_bytes) return line;
    const std::size_t clause = line.rfind("; ", brief_bytes);
    if (clause != std::string::npos && clause > head) return line.substr(0, clause);
    const std::size_t word = line.rfind(' ', brief_bytes - 3);
    line.resize(word != std::string::npos && word > head ? word : brief_bytes - 3);
    return line + "...";
}

}  // namespace

Json findings_json(const std::vector<Finding>& findings) {
    Json counts = Json::object();
    for (const Status status : gravest_first)
        counts[name_of(status)] = number_with(findings, status);
    Json list = Json::array();
    for (const Finding& finding : findings) {
        const Diagnosis& diagnosis = finding.diagnosis;
        list.push_back({{"check", finding.check},
                        {"status", name_of(diagnosis.status)},
                        {"device", finding.device.name},
                        {"pci", json_of(finding.device.pci)},
                        {"what", diagnosis.what},
                        {"cost", json_of(diagnosis.cost)},
                        {"mend", json_of(diagnosis.mend)},
                        {"gbps", finding.gbps ? Json(*finding.gbps) : Json()}});
    }
    return {{"status", name_of(worst_of(findings))},
            {"complete", is_complete(findings)},
            {"counts", counts},
            {"findings", list}};
}

std::vector<Paragraph> findings_text(const std::vector<Finding>& findings, bool verbose) {
    const Diagnosis unrecorded = not_recorded();
    std::vector<std::string> unmade;
    std::vector<Finding> rest;
    for (const Finding& finding : findings) {
        if (verbose || finding.diagnosis.what != unrecorded.what) {
            rest.push_back(finding);
        } else if (unmade.empty() || unmade.back() != finding.check) {
            unmade.push_back(finding.check);
        }
    }
    std::vector<Paragraph> text;
    const auto add_unmade = [&] {
        if (unmade.empty()) return;
        add_paragraphs(text, {fmt::format("[{}]: {}", join(unmade, ", "), unrecorded.what)},
                       unrecorded);
        unmade.clear();
    };
    std::map<std::string, const Finding*> first_with_mend;
    for (const Alike& group : group_alike(rest)) {
        constexpr std::size_t long_mend = 140;
        if (group.status() == Status::ok) add_unmade();
        Diagnosis diagnosis = group.first->diagnosis;
        const auto [first, is_new] = first_with_mend.try_emplace(diagnosis.mend, group.first);
        if (!is_new && diagnosis.mend.size() > long_mend) {
            diagnosis.mend =
                fmt::format("see [{}] {} above", first->second->check, first->second->device.name);
        }
        add_paragraphs(text, lines_of(group, verbose), diagnosis);
    }
    add_unmade();
    return text;
}

std::string counts_text(std::vector<Finding> findings) {
    std::erase_if(findings, [](const Finding& finding) { return finding.is_repeat; });
    return fmt::format("{}, {}, {} unknown, {} ok",
                       counted(number_with(findings, Status::problem), "problem"),
                       counted(number_with(findings, Status::warning), "warning"),
                       number_with(findings, Status::unknown), number_with(findings, Status::ok));
}

std::string findings_brief(const std::vector<Finding>& findings, Status threshold) {
    std::vector<Alike> groups = group_alike(findings);
    std::erase_if(groups, [](const Alike& group) { return group.status() == Status::ok; });
    if (groups.empty()) return "ok: " + counts_text(findings);
    const auto unfinished = std::ranges::find(
        groups, timeout_check, [](const Alike& group) { return group.first->check; });
    const bool fails = groups.front().status() >= threshold;
    const Alike& worst = fails || unfinished == groups.end() ? groups.front() : *unfinished;

    const std::vector<std::string> devices = worst.devices();
    const std::string what = printable(worst.first->diagnosis.what);
    const auto head_with = [&](const std::string& more) {
        return printable(fmt::format("{} [{}] {}{}: ", name_of(worst.status()), worst.first->check,
                                     devices.front(), devices.size() > 1 ? more : ""));
    };
    std::string head = head_with(fmt::format(" and {} more", devices.size() - 1));
    if (head.size() + what.size() > brief_bytes) head = head_with(" etc.");
    const auto others = std::ranges::count_if(groups, [&](const Alike& group) {
        return &group != &worst && group.status() >= Status::warning;
    });
    const std::string tail =
        others == 0 ? "" : "; " + counted(static_cast<std::size_t>(others), "other finding");
    return cut_to_brief(head + what + tail, head.size());
}

}  // namespace ft::doctor
