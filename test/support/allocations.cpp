#include "test/support/allocations.hpp"

#include <cstdlib>
#include <new>
#include <utility>

namespace {

thread_local std::size_t count = 0;
thread_local const std::function<void()>* own_hook = nullptr;

}  // namespace

std::size_t ft::test::allocations() { return count; }

void ft::test::before_each_allocation(const std::function<void()>* hook) { own_hook = hook; }

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    ++count;
    if (const auto* const hook = std::exchange(own_hook, nullptr)) {
        (*hook)();
        own_hook = hook;
    }
    return std::malloc(size == 0 ? 1 : size);
}

void* operator new(std::size_t size) {
    void* const memory = operator new(size, std::nothrow);
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { std::free(memory); }
