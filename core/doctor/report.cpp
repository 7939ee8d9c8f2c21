#include "core/doctor/report.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "topo/base/text.hpp"

namespace ft::doctor {
namespace {

constexpr std::array gravest_first{Status::problem, Status::warning, Status::unknown, Status::ok};

std::size_t number_with(const std::vector<Finding>& findings, Status status) {
    return static_cast<std::size_t>(std::ranges::count(
        findings, status, [](const Finding& finding) { return finding.diagnosis.status; }));
}

std::string counts_text(const std::vector<Finding>& findings) {
    return fmt::format("{}, {}, {} unknown, {} ok",
                       counted(number_with(findings, Status::problem), "problem"),
                       counted(number_with(findings, Status::warning), "warning"),
                       number_with(findings, Status::unknown), number_with(findings, Status::ok));
}

struct Alike {
    const Finding* first;
    std::vector<std::string> devices{};
};

/// The gravest last.
std::vector<Alike> group_alike(const std::vector<Finding>& findings) {
    std::vector<Alike> groups;
    std::map<std::tuple<std::string, Status, std::string, std::string, std::string>, std::size_t>
        places;
    for (const Finding& finding : findings) {
        const auto& [status, what, cost, mend] = finding.diagnosis;
        const auto [place, is_new] =
            places.try_emplace({finding.check, status, what, cost, mend}, groups.size());
        if (is_new) groups.push_back({&finding});
        groups[place->second].devices.push_back(finding.device.name);
    }
    std::ranges::stable_sort(groups, {},
                             [](const Alike& group) { return group.first->diagnosis.status; });
    return groups;
}

std::string devices_text(const Alike& group, bool verbose) {
    constexpr std::size_t most_named = 8;
    std::vector<std::string> names = group.devices;
    if (verbose || names.size() == 1) return join(names, ", ");
    if (group.first->diagnosis.status == Status::ok) return counted(names.size(), "device");
    if (names.size() <= most_named) return join(names, ", ");
    names.resize(most_named / 2);
    return fmt::format("{} and {} more (-v lists them)", join(names, ", "),
                       group.devices.size() - names.size());
}

void add_paragraphs(std::vector<Paragraph>& text, const std::string& subject,
                    const Diagnosis& diagnosis) {
    const auto& [status, what, cost, mend] = diagnosis;
    if (status != Status::ok) text.emplace_back();
    text.push_back({fmt::format("{:<9}", name_of(status)), subject + ": " + what, status});
    if (status == Status::ok) return;
    text.push_back({"         Cost: ", cost});
    text.push_back({"         Mend: ", mend});
}

/// These findings name an accelerator that suffers from the fault of a NIC, which others name.
bool tells_an_effect(const Finding& finding) {
    return finding.check == "rails" || finding.check == "balance" || finding.check == "distance";
}

std::string label_value(std::string_view text) {
    std::string value;
    for (const char letter : printable(text)) {
        if (letter == '\\' || letter == '"') value += '\\';
        value += letter;
    }
    return value;
}

std::string gauge_header(std::string_view name, std::string_view help) {
    return fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
}

}  // namespace

Json findings_json(const std::vector<Finding>& findings) {
    Json counts = Json::object();
    for (const Status status : gravest_first)
        counts[name_of(status)] = number_with(findings, status);
    Json list = Json::array();
    for (const auto& [check, device, diagnosis, gbps] : findings) {
        list.push_back({{"check", check},
                        {"status", name_of(diagnosis.status)},
                        {"device", device.name},
                        {"pci", json_of(device.pci)},
                        {"what", diagnosis.what},
                        {"cost", json_of(diagnosis.cost)},
                        {"mend", json_of(diagnosis.mend)},
                        {"gbps", gbps ? Json(*gbps) : Json()}});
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
    std::map<std::string, const Finding*> first_with_mend;
    for (const Alike& group : group_alike(rest)) {
        constexpr std::size_t long_mend = 100;
        Diagnosis diagnosis = group.first->diagnosis;
        const auto [first, is_new] = first_with_mend.try_emplace(diagnosis.mend, group.first);
        if (!is_new && diagnosis.mend.size() > long_mend) {
            diagnosis.mend =
                fmt::format("see [{}] {} above", first->second->check, first->second->device.name);
        }
        add_paragraphs(text,
                       fmt::format("[{}] {}", group.first->check, devices_text(group, verbose)),
                       diagnosis);
    }
    if (!unmade.empty()) add_paragraphs(text, "[" + join(unmade, ", ") + "]", unrecorded);
    text.emplace_back();
    text.push_back({"", counts_text(findings)});
    return text;
}

std::string findings_brief(const std::vector<Finding>& findings) {
    constexpr std::size_t most_named = 3;
    // What is merely unknown would crowd out what is wrong.
    const Status least = std::clamp(worst_of(findings), Status::unknown, Status::warning);
    std::vector<Alike> groups = group_alike(findings);
    std::erase_if(groups,
                  [&](const Alike& group) { return group.first->diagnosis.status < least; });
    if (groups.empty()) return "ok: " + counts_text(findings);
    std::ranges::stable_sort(groups, std::greater{}, [](const Alike& group) {
        return std::pair(group.first->diagnosis.status, !tells_an_effect(*group.first));
    });
    groups.resize(std::min(groups.size(), most_named));
    std::string line;
    for (const auto& [first, devices] : groups) {
        line += fmt::format(
            "{} [{}] {}{}: {}; ", name_of(first->diagnosis.status), first->check, devices.front(),
            devices.size() > 1 ? fmt::format(" and {} more", devices.size() - 1) : "",
            first->diagnosis.what);
    }
    return printable(line + "in all " + counts_text(findings));
}

std::string findings_prometheus(const std::vector<Finding>& findings) {
    constexpr const char* scale = "0 ok, 1 unknown, 2 warning, 3 problem.";
    constexpr double bytes_in_a_gigabit = 1e9 / 8;
    // A series may appear only once, and a check may have several findings on one device.
    std::map<std::string, Status> statuses;
    std::map<std::string, double> rates;
    for (const auto& [check, device, diagnosis, gbps] : findings) {
        const std::string labels = fmt::format(R"(device="{}",pci="{}")", label_value(device.name),
                                               device.pci ? device.pci->text() : "");
        Status& worst = statuses[fmt::format(R"(check="{}",{})", check, labels)];
        worst = std::max(worst, diagnosis.status);
        if (!gbps) continue;
        double& slowest = rates.try_emplace(labels, *gbps).first->second;
        slowest = std::min(slowest, *gbps);
    }

    std::string text =
        gauge_header("fabtopo_doctor_status", fmt::format("The worst finding: {}", scale));
    text += fmt::format("fabtopo_doctor_status {}\n", static_cast<int>(worst_of(findings)));
    text += gauge_header("fabtopo_doctor_findings", "How many findings have each status.");
    for (const Status status : gravest_first) {
        text += fmt::format("fabtopo_doctor_findings{{status=\"{}\"}} {}\n", name_of(status),
                            number_with(findings, status));
    }
    text += gauge_header("fabtopo_doctor_check_status",
                         fmt::format("A check's worst finding on a device: {}", scale));
    for (const auto& [labels, status] : statuses)
        text +=
            fmt::format("fabtopo_doctor_check_status{{{}}} {}\n", labels, static_cast<int>(status));
    if (rates.empty()) return text;
    text += gauge_header("fabtopo_doctor_probe_bytes_per_second",
                         "The rate of a rail's slowest probe.");
    for (const auto& [labels, gbps] : rates) {
        text += fmt::format("fabtopo_doctor_probe_bytes_per_second{{{}}} {:.0f}\n", labels,
                            gbps * bytes_in_a_gigabit);
    }
    return text;
}

}  // namespace ft::doctor
