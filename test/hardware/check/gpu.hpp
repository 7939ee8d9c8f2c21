// What a program does with CUDA or HIP by itself, so that fabtopo's answers have an outside judge.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>

#include <fmt/format.h>
#include <fabtopo/fabtopo.hpp>

#include "topo/base/library.hpp"

namespace ft::hardware {

/// This machine lacks what the check needs.
class Skipped : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;
/// PyTorch's expandable segments are made of pieces of this size.
inline constexpr std::size_t vmm_piece = 20 * mebibyte;

enum class Kind { device, pinned, managed, pool, vmm };

class Gpus {
public:
    /// Loads the runtime's library and does not start it. Throws Skipped if there is none.
    explicit Gpus(fabtopo_runtime runtime);

    [[nodiscard]] fabtopo_runtime runtime() const { return runtime_; }
    [[nodiscard]] bool is_cuda() const { return runtime_ == FABTOPO_RUNTIME_CUDA; }

    /// Starts the runtime. Throws Skipped if it is a stub, or has no driver.
    [[nodiscard]] int count() const;
    /// The highest ordinal, which a wrong answer of 0 cannot pass for. Throws Skipped without one.
    [[nodiscard]] int last() const;
    [[nodiscard]] std::string bus_id(int ordinal) const;

    /// Makes that device current, and allocates three pieces of VMM or 3 MiB of another kind, which
    /// last as long as the process. Throws Skipped if the device does not support the kind.
    [[nodiscard]] std::span<char> allocate(int ordinal, Kind kind) const;

    /// Calls whichever of the two functions this runtime has. Each argument must have the width of
    /// its parameter.
    template <typename... Args>
    void call(const char* in_cuda, const char* in_hip, Args... args) const {
        const char* const name = is_cuda() ? in_cuda : in_hip;
        require(status_of(name, args...), name);
    }

private:
    template <typename... Args>
    int status_of(const char* name, Args... args) const {
        return library_.need(Symbol<int(Args...)>{name})(args...);
    }
    static void require(int status, const char* name);

    void make_current(int ordinal) const;
    [[nodiscard]] std::span<char> map_pieces(int ordinal) const;

    fabtopo_runtime runtime_;
    Library library_;
};

}  // namespace ft::hardware
