// Turns errors into the codes and the last message of the C API.
#pragma once

#include <array>
#include <exception>
#include <new>
#include <utility>

#include <fmt/format.h>
#include <rdma/fi_errno.h>

#include "topo/base/cancellation.hpp"
#include "topo/base/error.hpp"

namespace ft {

/// This thread's message. Its size is fixed, so that a failing query allocates nothing either.
std::array<char, 1024>& last_error() noexcept;

/// Stores the message and returns the C API's negative code.
template <typename... Args>
// NOLINTNEXTLINE(bugprone-exception-escape): fmt checks the format as it is compiled
int fail(int code, fmt::format_string<Args...> format, Args&&... args) noexcept {
    auto& message = last_error();
    *fmt::format_to_n(message.data(), message.size() - 1, format, std::forward<Args>(args)...).out =
        '\0';
    return -code;
}

/// Runs `work`, and turns whatever it throws into a code. The thread is not cancelled meanwhile.
template <typename Work>
int guarded(Work&& work) noexcept {
    const NoCancellation no_cancellation;
    try {
        std::forward<Work>(work)();
        return 0;
    } catch (const Error& error) {
        return fail(error.code(), "{}", error.what());
    } catch (const std::bad_alloc&) {
        return fail(FI_ENOMEM, "out of memory");
    } catch (const std::exception& error) {
        return fail(FI_EOTHER, "{}", error.what());
    } catch (...) {
        return fail(FI_EOTHER, "a callback threw an exception");
    }
}

template <typename... Pointers>
int require_arguments(const char* function, Pointers*... pointers) noexcept {
    return ((pointers == nullptr) || ...) ? fail(FI_EINVAL, "{}: an argument is NULL", function)
                                          : 0;
}

/// Clears a call's result, and checks that neither it nor any other pointer is null.
template <typename Result, typename... Pointers>
int begin_call(const char* function, Result* result, const Pointers*... pointers) noexcept {
    if (result != nullptr) *result = {};
    return require_arguments(function, result, pointers...);
}

}  // namespace ft
