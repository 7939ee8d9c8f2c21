#pragma once

#include "core/json.hpp"
#include "core/survey/verdict.hpp"

namespace ft::survey {

/// "rail" or "side".
const char* role_name(const PortVerdict& port) noexcept;

/// The body of `survey --json`, which fabtopo-survey(1) describes.
Json verdict_json(const Observations& seen, const SurveyVerdict& verdict);

}  // namespace ft::survey
