#pragma once

#include <cstddef>

namespace ft::test {

/// How often this thread has called operator new, in the test or in the library.
std::size_t allocations();

}  // namespace ft::test
