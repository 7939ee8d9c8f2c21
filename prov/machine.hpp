// The topology that the provider and the hook open once per process, and their settings for it.
#pragma once

#include <string>

#include <fabtopo/fabtopo.h>

namespace ft::prov {

/// Defines FI_OFI_FABTOPO_NAME for each FABTOPO_NAME that is an option of fabtopo_open().
void define_library_settings();

/// Writes a line to libfabric's log at any FI_LOG_LEVEL, since by default that shows no warning. It
/// is for a failure that takes away what the user chose this module for.
void report_failure(const std::string& line);

/// The process's topology, which the first call opens and nothing closes. Null if it cannot be
/// read, which is reported once. It may call fi_getinfo(), so it is not for fi_prov_ini() or for
/// calls that a provider makes under its locks.
const fabtopo* topology();

/// Whether this thread is inside topology().
bool is_opening_topology() noexcept;

}  // namespace ft::prov
