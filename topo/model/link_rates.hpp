#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "topo/model/bandwidth.hpp"

/// What one link between accelerators carries, for sources that give only a count. These are the
/// figures with which NCCL and RCCL plan, and lie below the line rates. Nothing for an architecture
/// that the table lacks.
namespace ft {

/// By CUDA's compute capability: 90 for Hopper.
std::optional<Bandwidth> nvlink_rate(unsigned capability) noexcept;

/// By "gfx942", or by RCCL's older "910".
std::optional<Bandwidth> xgmi_rate(std::string_view architecture);

std::optional<Bandwidth> times(std::optional<Bandwidth> rate,
                               std::optional<std::uint32_t> count) noexcept;

}  // namespace ft
