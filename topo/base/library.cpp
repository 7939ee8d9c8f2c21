#include "topo/base/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "topo/base/error.hpp"
#include "topo/base/fork.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Calls `visit` for each loaded object until it returns false. It must not call the loader.
template <typename Visit>
void walk_loaded_objects(Visit visit) {
    const ForkDelay delay;  // fork() does not reset the lock that dl_iterate_phdr() holds
    dl_iterate_phdr([](dl_phdr_info* object, std::size_t /*size*/,
                       void* visitor) { return (*static_cast<Visit*>(visitor))(*object) ? 0 : 1; },
                    &visit);
}

/// Empty if it has none.
std::string_view soname_of(const dl_phdr_info& object) noexcept {
    std::uintptr_t strings = 0;
    std::optional<std::uintptr_t> offset;
    for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
        if (segment.p_type != PT_DYNAMIC) continue;
        for (const auto* entry =
                 reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
             entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
            if (entry->d_tag == DT_SONAME) offset = entry->d_un.d_val;
        }
    }
    if (strings == 0 || !offset) return {};
    // The loader makes the address absolute only where the section is writable.
    if (strings < object.dlpi_addr) strings += object.dlpi_addr;
    return reinterpret_cast<const char*>(strings + *offset);
}

/// Whether `name` is `soname`, or what a wheel makes of it: "libx-0123abcd.so.1.2" or "libx.so" of
/// "libx.so.1".
bool is_copy_of(std::string_view name, std::string_view soname) noexcept {
    const std::string_view stem = soname.substr(0, soname.find(".so"));
    const std::string_view ending = soname.substr(stem.size());
    if (!name.starts_with(stem)) return false;
    name.remove_prefix(stem.size());
    if (name.starts_with('-'))
        name.remove_prefix(std::min(name.find_first_not_of("0123456789abcdef", 1), name.size()));
    return name == ".so" || name == ending ||
           (name.starts_with(ending) && name[ending.size()] == '.');
}

bool is_loaded(std::string_view soname) noexcept {
    bool found = false;
    walk_loaded_objects([&](const dl_phdr_info& object) {
        found = soname_of(object) == soname;
        return !found;
    });
    return found;
}

}  // namespace

std::vector<std::string> loaded_files() {
    std::vector<std::string> files;
    walk_loaded_objects([&](const dl_phdr_info& object) {
        files.emplace_back(object.dlpi_name);
        return true;
    });
    return files;
}

std::optional<LoadedFile> loaded_file(std::string_view soname) {
    std::optional<LoadedFile> file;
    walk_loaded_objects([&](const dl_phdr_info& object) {
        if (const std::string_view name = soname_of(object); name == soname)
            file = {object.dlpi_name, reinterpret_cast<std::uintptr_t>(name.data())};
        return !file;
    });
    return file;
}

void* loaded_symbol(const char* soname, const char* name, const char* version) noexcept {
    const auto find_in = [&](void* handle) {
        return version != nullptr ? dlvsym(handle, name, version) : dlsym(handle, name);
    };
    void* address = find_in(RTLD_DEFAULT);
    if (address != nullptr) return address;
    // For a library that is not loaded, dlopen() would search the whole library path.
    if (is_loaded(soname)) {
        const ForkDelay delay;
        if (void* const handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD)) {
            address = find_in(handle);
            dlclose(handle);
        }
    }
    dlerror();  // the program's next dlerror() must not report our failure
    return address;
}

void* open_library(const char* name, int flags) noexcept {
    const ForkDelay delay;
    return dlopen(name, flags);
}

std::optional<Library> Library::loaded(std::span<const char* const> sonames) noexcept {
    for (const char* const soname : sonames) {
        if (void* const handle = open_library(soname, RTLD_LAZY | RTLD_NOLOAD))
            return Library(handle, soname);
    }
    dlerror();  // the program's next dlerror() must not report our failure
    return std::nullopt;
}

Library Library::load(std::span<const char* const> sonames) {
    if (const auto library = loaded(sonames)) return *library;
    for (const char* const soname : sonames) {
        if (void* const handle = open_library(soname, RTLD_LAZY)) return {handle, soname};
        // glibc starts with the bare name only if it found no such file.
        const std::string_view why = dlerror();
        if (!why.starts_with(soname)) throw Error(ENOSYS, "{} cannot be loaded: {}", soname, why);
    }
    throw Error(ENOSYS, "{} is not installed, or not on the library path",
                join({sonames.begin(), sonames.end()}, " or "));
}

std::vector<Library> Library::copies(std::span<const char* const> sonames) {
    std::vector<std::pair<std::string, const char*>> files;
    walk_loaded_objects([&](const dl_phdr_info& object) {
        const std::string_view name = soname_of(object);
        const auto soname =
            std::ranges::find_if(sonames, [&](const char* one) { return is_copy_of(name, one); });
        if (soname != sonames.end()) files.emplace_back(object.dlpi_name, *soname);
        return true;
    });
    std::vector<Library> libraries;
    for (const auto& [file, soname] : files) {
        if (const auto library = loaded(std::array{file.c_str()}))
            libraries.push_back({library->handle_, soname});
    }
    return libraries;
}

std::uint64_t Library::generation() noexcept {
    std::uint64_t loads = 0;
    walk_loaded_objects([&](const dl_phdr_info& object) {
        loads = object.dlpi_adds;
        return false;
    });
    return loads;
}

std::string Library::file_name() const {
    const link_map* object = nullptr;
    if (dlinfo(handle_, RTLD_DI_LINKMAP, &object) != 0) return {};
    std::error_code error;
    return std::filesystem::canonical(object->l_name, error).filename();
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
