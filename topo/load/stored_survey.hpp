#pragma once

#include <string>

#include "topo/formats/survey_search.hpp"

namespace ft {

/// The survey in a file, with only that host. Throws an Error that names the file.
Survey load_survey(const std::string& path, const HostKey& key);

}  // namespace ft
