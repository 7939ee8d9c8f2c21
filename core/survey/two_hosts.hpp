#pragma once

#include "core/survey/meeting.hpp"
#include "core/survey/station.hpp"

namespace ft::survey {

/// Surveys this host and the one on which `command` starts the peer. Throws an Error if it ends
/// before anything is known.
Observations survey_two_hosts(Station& station, const std::vector<std::string>& command,
                              const Progress& progress);

}  // namespace ft::survey
