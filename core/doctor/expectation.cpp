// Tells which differences from a good machine are faults.
#include "core/doctor/expectation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/compare/properties.hpp"
#include "core/compare/summary.hpp"
#include "topo/model/cures.hpp"
#include "topo/plan/reach.hpp"

namespace ft::doctor {
namespace {

/// Whether a fact differs, or is unknown, only because this process was not given the device.
bool is_out_of_reach(const Topology& topology, const std::optional<PciAddress>& pci,
                     const std::string& property) {
    const Machine& machine = topology.machine;
    const std::vector<bool> outside = outside_allocation(machine);
    if (outside.empty() || !pci) return false;
    // Drivers hide the links to the accelerators that it was not given.
    for (AcceleratorId peer = 0; peer < outside.size(); ++peer) {
        const std::string to_peer = " to " + machine.accelerators[peer].pci.text();
        if (outside[peer] && property.find(to_peer) != std::string::npos) return true;
    }
    // A GPU that its driver has lost cannot be opened either, but only a pod also lacks NICs.
    if (const auto id = machine.find_accelerator(*pci))
        return property == driver_listing ? !topology.plan.serves(*id) : outside[*id];
    return std::ranges::any_of(machine.nics, [&](const Nic& nic) {
        return nic.pci == pci && (nic.inaccessible || nic.name.empty());
    });
}

/// The checks that raise an alarm on the good machine, and find all well on this one.
std::set<std::string> mended_checks(const Topology& expected, const std::vector<Finding>& own) {
    std::set<std::string> mended;
    for (const Finding& finding : examine(expected)) {
        if (finding.diagnosis.status >= Status::warning) mended.insert(finding.check);
    }
    for (const Finding& finding : own) {
        if (finding.diagnosis.status != Status::ok) mended.erase(finding.check);
    }
    return mended;
}

std::string_view check_that_judges(const Difference& difference) {
    const PropertyRow* const row = find_property_row(difference.property);
    return row != nullptr && row->is_judged ? row->check : "";
}

Diagnosis diagnose_presence(const Difference& difference) {
    if (difference.trend != Trend::worse)
        return {Status::ok, "it is new: the good machine does not have it"};
    return {Status::problem, "it is missing",
            "jobs get fewer devices or less bandwidth than on the good machine",
            "see `lspci` and the kernel's log, then reseat or replace it"};
}

Diagnosis diagnose_difference(const Difference& difference, const std::set<std::string>& mended) {
    if (difference.property == presence) return diagnose_presence(difference);
    std::string what =
        fmt::format("{} is {}, not {}{}{}", difference.property, difference.b, difference.a,
                    difference.note.empty() ? "" : "; ", difference.note);
    const bool is_worse = difference.trend == Trend::worse;
    const Status by_trend = is_worse ? Status::problem : Status::warning;
    switch (difference.nature) {
        case Nature::name:
            return {Status::warning, std::move(what), "settings that name the NIC miss it",
                    "bring back any missing NIC first, then see udev's rules"};
        case Nature::connection:
            return {by_trend, std::move(what), "it may not reach the same rail of other hosts",
                    "check where its cable leads, and its address; `fabtopo survey` shows whom it "
                    "reaches"};
        case Nature::agreement:
            return {by_trend, std::move(what),
                    "transfers between hosts that differ in it may be slower, or fail",
                    "set it as on the good machine"};
        case Nature::setting:
            if (difference.trend == Trend::better ||
                mended.contains(std::string(check_that_judges(difference))))
                break;
            return {Status::problem, std::move(what),
                    "jobs may behave differently than on the good machine",
                    "restore it; `fabtopo diff` lists every difference"};
        case Nature::amount:
        case Nature::consequence:
            if (!is_worse) break;
            std::string mend = "check the device, its slot and its cable";
            if (difference.property == memlock_limit) mend = memlock_cure;
            if (difference.property == driver_listing)
                mend = "see the kernel's log, and load its driver";
            return {Status::problem, std::move(what),
                    "jobs get fewer devices or less bandwidth than on the good machine",
                    std::move(mend)};
    }
    return {Status::ok, what + ", which is no worse"};
}

/// Whether a check has found the fault that a difference shows.
bool tells_same_fault(const Finding& finding, const Difference& difference) {
    const std::string_view check = check_that_judges(difference);
    const bool tells_why_unusable = difference.property == usability &&
                                    (finding.check == "access" || finding.check == "partition");
    if (finding.diagnosis.status < Status::warning ||
        (finding.check != check && !tells_why_unusable))
        return false;
    // A setting of the host or of a PCIe port is reported on the accelerators that it harms.
    const SubjectKind kind = difference.subject.kind;
    return kind == SubjectKind::machine || kind == SubjectKind::pci_port ||
           finding.device.name == difference.label.name ||
           (check == "pcie-link" && finding.device.pci == difference.label.pci);
}

/// The check's own finding says more, so it stays unless it is the milder one.
void mark_repeats(Finding& finding, const Difference& difference, std::vector<Finding>& own) {
    if (finding.diagnosis.status < Status::warning) return;
    finding.is_repeat = std::ranges::any_of(own, [&](const Finding& other) {
        return other.diagnosis.status >= finding.diagnosis.status &&
               tells_same_fault(other, difference);
    });
    for (Finding& other : own) {
        if (!finding.is_repeat && tells_same_fault(other, difference)) other.is_repeat = true;
    }
}

Diagnosis diagnose_gap(const SummedGap& gap) {
    std::string what = "not compared: " + gap_text(gap);
    const char* const cure = cure_of(gap.obstacle);
    if (cure == nullptr) return {Status::ok, std::move(what)};
    return {Status::unknown, std::move(what), "a difference there would go unseen", cure};
}

Comparison compare_with_expected(const Topology& topology, const DiagnoseOptions& options,
                                 const Unfinished& unfinished) {
    Topology expected = *options.expected;
    if (unfinished.links) expected.machine.interconnect.emplace();
    const auto facts_of = [&](const Topology& subject) {
        Inventory inventory = inventory_of(subject, topology.live ? options.host_name : "");
        drop_skipped(inventory, options.skip);
        return inventory;
    };
    Comparison comparison = compare(facts_of(expected), facts_of(topology));
    std::erase_if(comparison.differences, [&](const Difference& one) {
        return one.nature == Nature::consequence || one.label.filtered ||
               (one.property != presence && is_out_of_reach(topology, one.label.pci, one.property));
    });
    std::erase_if(comparison.gaps, [&](const Gap& gap) {
        return gap.label.filtered || is_out_of_reach(topology, gap.label.pci, gap.property) ||
               unfinished.kernel;
    });
    return comparison;
}

}  // namespace

std::vector<Finding> check_expectation(const Topology& topology, const DiagnoseOptions& options,
                                       const Unfinished& unfinished, std::vector<Finding>& own) {
    auto [found, gaps] = compare_with_expected(topology, options, unfinished);
    const auto is_loss = [](const Difference& difference) {
        return difference.property == presence && difference.trend == Trend::worse;
    };
    std::ranges::stable_sort(found, std::greater{}, is_loss);
    const std::set<std::string> mended = mended_checks(*options.expected, own);

    std::set<PciAddress> lost;
    std::vector<Finding> findings;
    for (const Difference& difference : found) {
        const auto& pci = difference.label.pci;
        if (is_loss(difference) && pci && !lost.insert(*pci).second) continue;  // one more port
        Finding finding{
            expect_check, {difference.label.name, pci}, diagnose_difference(difference, mended)};
        if (finding.diagnosis.status != Status::ok)
            finding.diagnosis.mend += "; if the change is intended, capture the good machine again";
        mark_repeats(finding, difference, own);
        findings.push_back(std::move(finding));
    }
    const bool has_alarm = worst_of(findings) != Status::ok;
    const std::size_t first_gap = findings.size();
    for (const SummedGap& gap : sum_up(gaps))
        findings.push_back({expect_check, {"host"}, diagnose_gap(gap)});
    if (!has_alarm && unfinished.steps.empty()) {
        const char* const what = worst_of(findings) == Status::ok
                                     ? "it has all that is expected"
                                     : "what could be compared is as expected";
        findings.insert(findings.begin() + static_cast<std::ptrdiff_t>(first_gap),
                        {expect_check, {"host"}, {Status::ok, what}});
    }
    return findings;
}

}  // namespace ft::doctor
