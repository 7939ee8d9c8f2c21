#include "prov/core.hpp"

#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "prov/module.hpp"

namespace ft::prov {
namespace {

/// Providers get the structs of the running libfabric. The version of `function` that we were
/// linked to may be older, and would drop their newer members.
template <typename Function>
Function* newest_version(Function* function, const char* name) noexcept {
    void* const library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) return function;
    void* const found = dlsym(library, name);
    dlclose(library);
    return found != nullptr ? reinterpret_cast<Function*>(found) : function;
}

auto* const newest_getinfo = newest_version(fi_getinfo, "fi_getinfo");
auto* const newest_dupinfo = newest_version(fi_dupinfo, "fi_dupinfo");

/// Removes the text up to the first of `delimiters`, and returns it.
std::string_view take_name(std::string_view& text, std::string_view delimiters) noexcept {
    const std::string_view name = text.substr(0, text.find_first_of(delimiters));
    text.remove_prefix(std::min(name.size() + 1, text.size()));
    return name;
}

bool is_our_name(std::string_view name) noexcept {
    return name.size() == std::strlen(provider_name) &&
           strncasecmp(name.data(), provider_name, name.size()) == 0;
}

}  // namespace

int core_getinfo(const Query& query, const fi_info* hints, Infos& list) {
    fi_info* found = nullptr;
    const int status = newest_getinfo(query.version, query.node, query.service,
                                      query.flags | getinfo_unfiltered, hints, &found);
    list.reset(status == 0 ? found : nullptr);
    return status;
}

Infos for_core(const fi_info& info) {
    Infos copy(newest_dupinfo(&info));
    if (!copy) throw std::bad_alloc();
    if (!names_us(stack_of(info))) return copy;

    fi_fabric_attr& fabric = *copy->fabric_attr;
    const std::string below = without_us(fabric.prov_name);
    fabric.prov_version = 0;  // it may be that of another core
    if (below.empty()) {
        std::free(fabric.prov_name);
        fabric.prov_name = nullptr;
    } else {
        std::memcpy(fabric.prov_name, below.c_str(), below.size() + 1);
    }
    return copy;
}

std::string_view stack_of(const fi_info& info) noexcept {
    const bool named = info.fabric_attr != nullptr && info.fabric_attr->prov_name != nullptr;
    return named ? info.fabric_attr->prov_name : "";
}

bool names_us(std::string_view stacks) noexcept {
    if (stacks.starts_with('^')) return false;
    while (!stacks.empty()) {
        if (is_our_name(take_name(stacks, ";,"))) return true;
    }
    return false;
}

std::string without_us(std::string_view stack) {
    std::string rest;
    while (!stack.empty()) {
        const std::string_view name = take_name(stack, ";");
        if (!is_our_name(name)) rest.append(rest.empty() ? "" : ";").append(name);
    }
    return rest;
}

}  // namespace ft::prov
