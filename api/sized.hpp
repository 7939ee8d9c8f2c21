#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <rdma/fi_errno.h>

#include "topo/base/error.hpp"

namespace ft {

template <typename Struct>
void check_size(std::size_t size, std::size_t least, const char* name) {
    constexpr std::size_t max_size = 4096;
    if (size < least || size > max_size || size % alignof(Struct) != 0)
        throw Error(FI_EINVAL, "{0}.size is {1}; set it to sizeof(struct {0})", name, size);
}

/// Zeroes all but the size of a struct that we fill for the caller, members that we lack too.
template <typename Struct>
void clear_sized(Struct& given, const char* name) {
    const std::size_t size = given.size;
    check_size<Struct>(size, sizeof given, name);
    std::memset(&given, 0, size);
    given.size = size;
}

/// Copies a struct that starts with its size, from a caller that may have been built against an
/// older or a newer header. Members that the caller lacks are zero, and so must those be that we
/// lack.
template <typename Struct>
Struct read_sized(const Struct* given, const char* name) {
    Struct copy{};
    if (given == nullptr) return copy;
    const std::size_t size = given->size;
    check_size<Struct>(size, sizeof size, name);
    const auto* const bytes = reinterpret_cast<const unsigned char*>(given);
    const std::size_t known = std::min(size, sizeof copy);
    if (std::any_of(bytes + known, bytes + size, [](unsigned char byte) { return byte != 0; })) {
        throw Error(FI_ENOSYS, "{} sets a member that this version of fabtopo lacks", name);
    }
    std::memcpy(&copy, bytes, known);
    return copy;
}

}  // namespace ft
