#pragma once

#include <cstddef>

#include <fabtopo/fabtopo.h>

#include "hmem/registration.hpp"

namespace ft {

/// What a lookup stored in the caller's struct, as far as registration needs it. Throws an Error if
/// no lookup did.
Range range_of(const fabtopo_buffer& buffer);

/// The caller's domain as registration takes it. Throws an Error that names `index`, its place in
/// the caller's array, if it is incomplete.
Target target_of(const fabtopo_domain* given, std::size_t index = 0);

}  // namespace ft
