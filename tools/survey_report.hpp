// The end of `fabtopo survey` and of `fabtopo-mpi survey`.
#pragma once

#include <optional>
#include <string>

#include "core/survey/observations.hpp"

namespace ft::tools {

struct SurveyOutput {
    bool json = false;
    bool verbose = false;
    std::optional<std::string> file{};
};

/// Throws an Error now for a file that could not be written after the survey.
void check_survey_output(const SurveyOutput& output);

/// Prints the verdict, stores it, and gives the exit status. Throws an Error if it cannot.
int conclude_survey(const survey::Observations& seen, const SurveyOutput& output);

}  // namespace ft::tools
