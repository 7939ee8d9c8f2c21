// What the programs in this folder share.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include <fabtopo/fabtopo.h>

#include "test/fakes/world/world.hpp"

namespace program {

/// The programs' memory is on the second GPU.
inline constexpr int gpu = 1;
inline constexpr std::uint64_t all_rights =
    FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

/// From arguments of the form KEY or KEY=VALUE.
inline fake::Record options_of(int argc, char** argv) {
    fake::Record options;
    for (const std::string word : std::vector(argv + 1, argv + argc)) {
        const std::size_t sign = word.find('=');
        options.values[word.substr(0, sign)] =
            sign == std::string::npos ? "" : word.substr(sign + 1);
    }
    return options;
}

inline void require(long status, const std::string& call) {
    if (status < 0) throw std::runtime_error(call + ": " + fi_strerror(static_cast<int>(-status)));
}

inline void require_fabtopo(int status) {
    if (status != 0) throw std::runtime_error(fabtopo_last_error());
}

/// Up to 2 MiB of the kind `memory`: cuda, rocm, host, managed, pool, or vmm. It starts within a
/// page. VMM has three pieces of 20 MiB, as PyTorch makes them, and this lies across two.
inline char* allocate(const std::string& memory) {
    constexpr std::size_t start = 5000;
    constexpr std::size_t size = start + (std::size_t{2} << 20U);
    if (memory == "host") return &(new char[size]())[start];
    if (memory == "vmm") {
        constexpr std::size_t piece = std::size_t{20} << 20U;
        char* const range = fake::reserve(3 * piece);
        for (std::size_t at = 0; at < 3 * piece; at += piece)
            fake::allocate(fake::Owner::cuda, fake::Kind::vmm, gpu, piece, range + at);
        return range + 2 * piece - start;
    }
    const fake::Kind kind = memory == "managed" ? fake::Kind::managed
                            : memory == "pool"  ? fake::Kind::pool
                                                : fake::Kind::device;
    return fake::allocate(memory == "rocm" ? fake::Owner::rocm : fake::Owner::cuda, kind, gpu,
                          size) +
           start;
}

}  // namespace program
