// A survey as JSON: a heading, and a line for each host. docs/survey.md has the format.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "topo/model/survey.hpp"

namespace ft {

inline constexpr int survey_format = 1;
inline constexpr std::size_t max_surveyed_hosts = 1'000'000;
inline constexpr std::size_t max_surveyed_nics = 1024;  ///< Of one host.
inline constexpr std::size_t max_survey_line_bytes = std::size_t{1} << 20U;

/// Throws an Error if a line, or the part of it that has been read, is past the limit.
void check_survey_line_length(std::string_view line);

/// The whole file, with the hosts in the order of their names. Throws an Error past a limit.
std::string write_survey(const Survey& survey);

/// One line of ASCII, without its end. Throws an Error past a limit.
std::string write_surveyed_host(const SurveyedHost& host);

/// Throws an Error that names the key at fault.
SurveyedHost read_surveyed_host(std::string_view line);

struct SurveyHeading {
    Survey survey;  ///< Without hosts.
    std::optional<std::size_t> host_count;
};

/// Reads a file's first line. Throws an Error that names the key at fault.
SurveyHeading read_survey_heading(std::string_view line);

}  // namespace ft
