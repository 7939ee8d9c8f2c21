// `fabtopo-mpi survey`: a survey of all the job's hosts, with MPI as its post.
#pragma once

#include <chrono>
#include <optional>

#include "core/topology.hpp"
#include "tools/survey_report.hpp"

namespace ft::tools {

/// Every rank calls it after MPI_Init(), and the lowest of each host takes part. Rank 0 prints the
/// verdict and returns the exit status. It ends the job itself if a host has fallen silent.
int survey_over_mpi(const Request& request, std::optional<std::chrono::milliseconds> limit,
                    const SurveyOutput& output);

/// One line on standard error that starts with the command's name.
void complain(const std::string& message);

}  // namespace ft::tools
