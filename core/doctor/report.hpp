// The forms in which findings are given to people and to programs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/doctor/checks.hpp"
#include "core/json.hpp"

namespace ft::doctor {

/// An object with `status`, `complete`, `counts` and `findings`.
Json findings_json(const std::vector<Finding>& findings);

/// Part of the report for people. An empty one sets two findings apart.
struct Paragraph {
    std::string lead{};  ///< Stands before the text, whose further lines are indented as far.
    std::string text{};  ///< It may hold any byte of a device's name.
    std::optional<Status> status{};  ///< Of the finding that it heads.
};

/// The gravest come first. Findings of one kind share an entry, and a long mend appears once.
/// Without `verbose`, the devices that are ok are only counted, and the checks that a recording
/// cannot serve share one entry.
std::vector<Paragraph> findings_text(const std::vector<Finding>& findings, bool verbose);

/// "1 problem, 0 warnings, 4 unknown, 13 ok". Like the other texts, it leaves out repeats.
std::string counts_text(std::vector<Finding> findings);

/// One printable line of at most 80 bytes, without its end: the worst finding, or a step that
/// did not finish if no finding reaches `threshold`.
std::string findings_brief(const std::vector<Finding>& findings,
                           Status threshold = Status::problem);

}  // namespace ft::doctor
