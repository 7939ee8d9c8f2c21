#pragma once

#include <cstddef>
#include <functional>

namespace ft::test {

/// How often this thread has called operator new, in the test or in the library.
std::size_t allocations();

/// Has this thread call `hook` before each allocation, apart from the hook's own. Null ends that.
void before_each_allocation(const std::function<void()>* hook);

}  // namespace ft::test
