// Between a topology and a stored survey: what a survey records of a NIC, and what an open takes
// from it.
#pragma once

#include <string>

#include "core/topology.hpp"
#include "topo/model/survey.hpp"

namespace ft {

/// The name under which a survey lists this host: FABTOPO_HOST_ID, else the host name.
std::string surveyed_host_name();

/// A NIC's entry, without what the traffic finds. Call it before the traffic, so that a link that
/// trains meanwhile makes the findings lapse.
SurveyedNic describe_for_survey(const Topology& topology, NicId id);

}  // namespace ft
