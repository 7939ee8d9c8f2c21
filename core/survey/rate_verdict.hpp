#pragma once

#include "core/survey/verdict.hpp"

namespace ft::survey {

/// Gives each port its rates, and finds those that are slow, spoil data or are passed by. The reach
/// must have been judged.
///
/// A port's rate is the best that it had with any partner. One that is much slower than its twins
/// is at fault if a partner has shown elsewhere that it could have carried more. Two slow ports
/// that have no such partner are both named.
void judge_rates(const Observations& seen, SurveyVerdict& verdict);

}  // namespace ft::survey
