#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ft {

/// A function of a shared library: its name, and its type as a call takes it.
template <typename Signature>
struct Symbol {
    using Pointer = Signature*;

    const char* name;
};

template <const auto& symbol>
using Function = typename std::remove_reference_t<decltype(symbol)>::Pointer;

/// The files of the loaded libraries, by the names that they were loaded under. The program's own
/// is the empty name.
std::vector<std::string> loaded_files();

struct LoadedFile {
    std::string name;
    std::uintptr_t address;  ///< Of one of its bytes.
};

/// The first loaded library with this soname. Asking changes nothing in the dynamic loader, so it
/// also works in a child that was forked in the middle of another library's dlopen().
std::optional<LoadedFile> loaded_file(std::string_view soname);

/// A symbol of a library that the process has loaded, or null. Without a symbol `version` it is
/// the newest. This looks where the linker would have, so that a preloaded tracer sees a call, and
/// then in a copy that a plug-in has loaded for itself. It never loads the library.
void* loaded_symbol(const char* soname, const char* name, const char* version = nullptr) noexcept;

/// dlopen(), which a fork waits for: a child would abort or crash on a half-done one.
void* open_library(const char* name, int flags) noexcept;

/// A vendor's shared library. It is never closed: few of them survive being unloaded.
class Library {
public:
    /// The first of these that the process has already loaded.
    static std::optional<Library> loaded(std::span<const char* const> sonames) noexcept;
    /// That one, else the first that loads. Throws an Error (ENOSYS) if none does.
    static Library load(std::span<const char* const> sonames);

    /// Every loaded copy of these, in the order of loading. A Python wheel brings its own, beside
    /// the system's, under the same soname or with a hash added to it.
    static std::vector<Library> copies(std::span<const char* const> sonames);

    /// Rises whenever the process loads a library. Unlike loaded(), it touches no file.
    static std::uint64_t generation() noexcept;

    [[nodiscard]] bool is_same(const Library& other) const noexcept {
        return handle_ == other.handle_;
    }

    /// The name of its file once links are followed, which often holds the full version.
    [[nodiscard]] std::string file_name() const;

    /// Null if the library lacks it.
    template <typename Signature>
    [[nodiscard]] Signature* find(Symbol<Signature> symbol) const noexcept {
        return reinterpret_cast<Signature*>(address_of(symbol.name));
    }

    /// Throws an Error (ENOSYS) if the library lacks it.
    template <typename Signature>
    [[nodiscard]] Signature* need(Symbol<Signature> symbol) const {
        Signature* const function = find(symbol);
        if (function == nullptr) throw_missing(symbol.name);
        return function;
    }

private:
    Library(void* handle, const char* soname) : handle_(handle), soname_(soname) {}

    [[nodiscard]] void* address_of(const char* name) const noexcept;
    [[noreturn]] void throw_missing(const char* name) const;

    void* handle_;
    const char* soname_;
};

}  // namespace ft
