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

/// What the survey in a file says of the topology's machine, whose `link_marks` this fills. `host`
/// names the entry; if it is empty, the live machine finds its own. Throws an Error for a file that
/// cannot be read, while a host that is not in it gives a warning.
Findings read_findings(const std::string& path, const std::string& host, Topology& topology);

/// Whether no link whose findings the plan has used has trained again since the open.
bool has_same_links(const Topology& topology);

/// With the plan that the machine and the settings alone give.
Topology without_survey(Topology topology);

/// "of node7, 2026-11-30 09:12 UTC, through provider verbs".
std::string describe(const SurveyTitle& title);

}  // namespace ft
