#pragma once

#include "core/survey/verdict.hpp"

namespace ft::survey {

/// Gives each port its role, finds those that are down, dead or miscabled, and tells the wiring.
///
/// Ports that have met their counterparts agree, and form a group across hosts. Where two
/// counterparts have not met, the smaller group is at fault. So a rack that is miscabled alike is
/// found, and a healthy host between faulty ones is not blamed.
void judge_reach(const Observations& seen, SurveyVerdict& verdict);

}  // namespace ft::survey
