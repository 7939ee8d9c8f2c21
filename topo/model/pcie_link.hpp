#pragma once

#include <optional>
#include <string>

#include "topo/model/bandwidth.hpp"
#include "topo/model/health.hpp"

namespace ft {

/// An idle accelerator lowers its link to this speed or below.
inline constexpr std::uint32_t idle_megatransfers = 5000;

/// Nothing unless its speed and its width are known.
std::optional<Bandwidth> rate_of(const PcieLink& link) noexcept;

/// "Gen5 x8 (252 Gb/s)". Its speed and its width must be known.
std::string pcie_text(const PcieLink& link);

}  // namespace ft
