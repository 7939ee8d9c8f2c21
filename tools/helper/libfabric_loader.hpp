// The helper does not link libfabric, so that it can use the caller's copy, or do without one.
// libfabric_loader.cpp defines libfabric's few exported functions, and passes each call on.
#pragma once

#include <string>

namespace ft::helper {

/// Loads that file, or throws an Error (ELIBACC). If `path` is empty, a helper process loads the
/// installed libfabric, and no other process does; it returns why there is none, or nothing. Until
/// it has succeeded, a call of a libfabric function throws an Error.
std::string load_libfabric(const std::string& path);

}  // namespace ft::helper
