#pragma once

#include <cstdint>

namespace ft {

/// FNV-1a of a range of bytes. Unlike std::hash it is the same in every build, so it may be stored.
constexpr std::uint64_t fnv_hash(const auto& bytes) noexcept {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const auto byte : bytes) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
    return hash;
}

}  // namespace ft
