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

/// Findings of one wording appear once, the gravest last, and so does a long mend. Without
/// `verbose`, the devices that are ok are only counted, and the checks that a recording cannot
/// serve share one closing entry.
std::vector<Paragraph> findings_text(const std::vector<Finding>& findings, bool verbose);

/// One printable line without its end. It starts with the worst finding's status and device.
std::string findings_brief(const std::vector<Finding>& findings);

/// Gauges in Prometheus's text format, without timestamps.
std::string findings_prometheus(const std::vector<Finding>& findings);

}  // namespace ft::doctor
