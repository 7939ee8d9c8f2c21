#pragma once

#include <string>

#include "core/topology.hpp"
#include "hmem/runtimes.hpp"

namespace ft::helper {

/// Answers a packed survey::StepQuestion. The ports that it opens stay so until the process ends.
std::string answer_survey(const Topology& topology, const Runtimes& runtimes,
                          const std::string& question);

}  // namespace ft::helper
