// Tells cheaply whether a file has changed.
#pragma once

#include <string>

namespace ft {

/// A text that changes whenever the file does. Empty if there is no such file.
std::string state_of_file(const std::string& path);

/// A file's path together with its present state, for checking later or in another process.
std::string stamp_file(const std::string& path);

/// Whether the file is as it was when it was stamped. An empty stamp always holds.
bool stamp_holds(const std::string& stamp);

}  // namespace ft
