#pragma once

#include <optional>
#include <string>

namespace ft {

/// The path of libfabric.conf, from which the loaded libfabric takes defaults for its variables.
/// Nothing before libfabric 1.18, which reads no such file.
std::optional<std::string> libfabric_conf_path();

}  // namespace ft
