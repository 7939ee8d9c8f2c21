#include "topo/base/libfabric.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "config.h"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/loaded_function.hpp"

namespace ft {
namespace {

constexpr const char* libfabric_soname = "libfabric.so.1";

template <typename Signature>
Signature* libfabric_function(const char* name, const char* version = "FABRIC_1.0") noexcept {
    return loaded_function<Signature>(libfabric_soname, name, version);
}

/// The loader keeps a relative name as it was given, and the program may have changed its working
/// folder since, so the kernel is asked then.
std::string absolute_name(const std::optional<LoadedFile>& file) {
    if (!file) return {};
    const auto& [name, wanted] = *file;
    if (name.starts_with('/')) return name;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        char* dash = nullptr;
        const std::uintptr_t start = std::strtoull(line.c_str(), &dash, 16);
        if (wanted < start || wanted >= std::strtoull(dash + 1, nullptr, 16)) continue;
        if (const auto slash = line.find('/'); slash != std::string::npos)
            return line.substr(slash);
    }
    return name;
}

}  // namespace

std::optional<LoadedFile> loaded_libfabric() {
    // The copy that the program calls comes first. A tracer has no reason to wrap this function.
    void* const inside = dlvsym(RTLD_DEFAULT, "fi_freeparams", "FABRIC_1.0");
    if (Dl_info place{}; inside != nullptr && dladdr(inside, &place) != 0)
        return LoadedFile{place.dli_fname, reinterpret_cast<std::uintptr_t>(inside)};
    dlerror();  // the program's next dlerror() must not report our failure
    return loaded_file(libfabric_soname);
}

std::string loaded_libfabric_file() { return absolute_name(loaded_libfabric()); }

std::optional<std::uint32_t> loaded_libfabric_version() {
    const auto version = libfabric_function<decltype(fi_version)>("fi_version");
    return version != nullptr ? std::optional(version()) : std::nullopt;
}

std::string loaded_libibverbs() { return absolute_name(loaded_file("libibverbs.so.1")); }

std::string libfabric_error_text(int code) {
    if (code < FI_ERRNO_OFFSET) return error_text(code);
    const auto describe = libfabric_function<decltype(fi_strerror)>("fi_strerror");
    return describe != nullptr ? describe(code) : fmt::format("libfabric's error {}", code);
}

FreeInfos libfabric_free_infos() {
    const auto function =
        libfabric_function<decltype(fi_freeinfo)>("fi_freeinfo", FI_FREEINFO_VERSION);
    if (function == nullptr) {
        throw Error(ENOSYS,
                    "this process has loaded no libfabric with the ABI {}, for which fabtopo was "
                    "built",
                    FI_FREEINFO_VERSION);
    }
    return function;
}

}  // namespace ft
