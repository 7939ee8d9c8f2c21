#pragma once

#include <string>

#include "topo/model/machine.hpp"

namespace ft::tools {

/// Throws an Error that lists the samples if there is none of that name.
Machine make_sample(const std::string& name);

/// An indented line for each sample.
std::string list_samples();

}  // namespace ft::tools
