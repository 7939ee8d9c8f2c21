#include "topo/formats/smi_paste.hpp"

#include <algorithm>
#include <iterator>

#include "topo/formats/smi_machine.hpp"

namespace ft::smi {
namespace {

/// With several hosts in one text, the ports' reports must all follow their matrices, or all come
/// before them.
std::vector<PortReport> reports_of_host(std::vector<PortReport> reports,
                                        std::span<const Matrix> matrices, std::size_t which,
                                        std::vector<std::string>& warnings) {
    if (matrices.size() == 1 || reports.empty()) return reports;
    std::vector<std::vector<PortReport>> gaps(matrices.size() + 1);
    for (PortReport& report : reports) {
        const auto next = std::ranges::lower_bound(matrices, report.line, {}, &Matrix::line);
        gaps[static_cast<std::size_t>(next - matrices.begin())].push_back(std::move(report));
    }
    if (std::ranges::count_if(gaps, [](const auto& gap) { return gap.empty(); }) == 1) {
        if (gaps.front().empty()) return gaps[which + 1];
        if (gaps.back().empty()) return gaps[which];
    }
    warnings.emplace_back(
        "the text has several matrices, and does not show whose ports it lists, so their states, "
        "rates and link layers are left out; keep only one host's output");
    return {};
}

}  // namespace

Machine machine_in(std::string_view text, std::span<const Matrix> matrices, std::size_t which) {
    std::vector<std::string> warnings;
    const std::vector<PortReport> reports =
        reports_of_host(find_port_reports(text, warnings), matrices, which, warnings);
    Machine machine = machine_of(matrices[which], merge_port_reports(reports, warnings));
    std::ranges::move(warnings, std::back_inserter(machine.warnings));
    return machine;
}

}  // namespace ft::smi
