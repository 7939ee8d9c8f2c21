// The library does not link libfabric, since merely loading it can take 200 ms and install signal
// handlers. What it needs for the caller's libfabric objects comes from the caller's copy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "topo/base/library.hpp"

struct fi_info;

namespace ft {

/// The libfabric that this process has loaded. Asking does not start it.
std::optional<LoadedFile> loaded_libfabric();

/// The absolute name of its file, or nothing.
std::string loaded_libfabric_file();

/// What its fi_version() gives, if there is one.
std::optional<std::uint32_t> loaded_libfabric_version();

/// The file of the libibverbs that this process has loaded, or nothing.
std::string loaded_libibverbs();

/// What fi_strerror() says of a positive error code.
std::string libfabric_error_text(int code);

using FreeInfos = void (*)(fi_info*);

/// fi_freeinfo(), at the ABI version of the headers that fabtopo was built with. Throws an Error
/// (ENOSYS) if the process has no libfabric with that version.
FreeInfos libfabric_free_infos();

}  // namespace ft
