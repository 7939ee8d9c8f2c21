#pragma once

#include <array>
#include <cstddef>

#include "topo/model/identity.hpp"

namespace ft {

enum class RuntimeKind { cuda, hip, hsa, ze, neuron };
inline constexpr std::array all_runtimes{RuntimeKind::cuda, RuntimeKind::hip, RuntimeKind::hsa,
                                         RuntimeKind::ze, RuntimeKind::neuron};

constexpr const char* name_of(RuntimeKind kind) noexcept {
    constexpr std::array names{"cuda", "hip", "hsa", "ze", "neuron"};
    return names[static_cast<std::size_t>(kind)];
}

constexpr Vendor vendor_of(RuntimeKind kind) noexcept {
    constexpr std::array vendors{Vendor::nvidia, Vendor::amd, Vendor::amd, Vendor::intel,
                                 Vendor::aws};
    return vendors[static_cast<std::size_t>(kind)];
}

/// The runtime whose ordinals that vendor's users go by. Gaudi has none here.
constexpr std::optional<RuntimeKind> runtime_of(Vendor vendor) noexcept {
    for (const RuntimeKind kind : all_runtimes) {
        if (vendor_of(kind) == vendor) return kind;
    }
    return std::nullopt;
}

}  // namespace ft
