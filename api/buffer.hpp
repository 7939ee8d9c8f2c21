#pragma once

#include <fabtopo/fabtopo.h>

#include "hmem/classify.hpp"

namespace ft {

/// What a lookup stored in the caller's struct, as far as registration needs it. Throws an Error if
/// no lookup did.
Range range_of(const fabtopo_buffer& buffer);

}  // namespace ft
