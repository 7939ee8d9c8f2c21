#include "api/status.hpp"

#include <fabtopo/fabtopo.h>

std::array<char, 1024>& ft::last_error() noexcept {
    thread_local std::array<char, 1024> message{};
    return message;
}

const char* fabtopo_last_error() { return ft::last_error().data(); }
