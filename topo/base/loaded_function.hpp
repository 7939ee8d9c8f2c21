#pragma once

#include "topo/base/library.hpp"

namespace ft {

/// As loaded_symbol(), with the function's type.
template <typename Signature>
Signature* loaded_function(const char* soname, const char* name,
                           const char* version = nullptr) noexcept {
    return reinterpret_cast<Signature*>(loaded_symbol(soname, name, version));
}

}  // namespace ft
