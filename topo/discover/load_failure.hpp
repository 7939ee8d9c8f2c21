#pragma once

#include <cerrno>
#include <string>
#include <string_view>

#include "topo/base/file.hpp"

namespace ft {

/// Whether the loader's `message` says that the library itself is not installed. The cache notices
/// when that changes. It cannot notice the end of any other failure, such as a lack of memory or a
/// missing dependency.
inline bool says_not_installed(std::string_view message, const std::string& library) {
    return message.find(library + ": cannot open shared object file: " + error_text(ENOENT)) !=
           std::string_view::npos;
}

}  // namespace ft
