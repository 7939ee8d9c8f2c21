// All that `fabtopo doctor` finds on an open topology. report.hpp puts the findings into words.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/doctor/checks.hpp"
#include "core/doctor/facts.hpp"

namespace ft::doctor {

struct DiagnoseOptions {
    bool probe = false;
    std::set<std::string> skip{};        ///< From parse_checks().
    const Topology* expected = nullptr;  ///< A good machine, opened with the same filters.
    std::string host_name{};  ///< Of the live machine, since its captures leave it out of names.
    std::chrono::milliseconds limit = usual_step;  ///< For each step.
    bool despite_hangs = false;                    ///< See add_facts_despite_hangs().
};

/// Puts the live machine's health facts into it afresh, or takes a recording's, and makes every
/// check. Throws an Error if add_facts() does, or for a probe of a recording.
std::vector<Finding> diagnose(Topology& topology, const DiagnoseOptions& options = {});

/// Reads names of checks with commas between them. Throws an Error that lists the right names.
std::set<std::string> parse_checks(std::string_view list);

/// Reads the least status that fails a machine. Throws an Error for `ok` or any other word.
Status parse_threshold(std::string_view word);

/// Stands for all findings on a machine that could not be read.
Finding unread_machine(const std::string& cause);

/// The same where the time limit was the cause.
Finding late_machine(std::chrono::milliseconds limit);

}  // namespace ft::doctor
