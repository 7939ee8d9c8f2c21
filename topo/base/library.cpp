#include "topo/base/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <string_view>
#include <vector>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {

std::optional<Library> Library::loaded(std::span<const char* const> sonames) noexcept {
    for (const char* const soname : sonames) {
        if (void* const handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD))
            return Library(handle, soname);
    }
    dlerror();  // the program's next dlerror() must not report our failure
    return std::nullopt;
}

Library Library::load(std::span<const char* const> sonames) {
    if (const auto library = loaded(sonames)) return *library;
    for (const char* const soname : sonames) {
        if (void* const handle = dlopen(soname, RTLD_LAZY)) return {handle, soname};
        // glibc starts with the bare name only if it found no such file.
        const std::string_view why = dlerror();
        if (!why.starts_with(soname)) throw Error(ENOSYS, "{} cannot be loaded: {}", soname, why);
    }
    throw Error(ENOSYS, "{} is not installed, or not on the library path",
                join({sonames.begin(), sonames.end()}, " or "));
}

std::uint64_t Library::generation() noexcept {
    std::uint64_t loads = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
            *static_cast<std::uint64_t*>(result) = info->dlpi_adds;
            return 1;
        },
        &loads);
    return loads;
}

void* Library::address_of(const char* name) const noexcept {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) dlerror();
    return address;
}

void Library::throw_missing(const char* name) const {
    throw Error(ENOSYS, "{} has no {}; it is too old", soname_, name);
}

}  // namespace ft
