#pragma once

#include <optional>
#include <string>

#include "topo/model/bandwidth.hpp"
#include "topo/model/health.hpp"

namespace ft {

/// Nothing unless its speed and its width are known.
std::optional<Bandwidth> rate_of(const PcieLink& link) noexcept;

/// "Gen5 x8 (252 Gb/s)". Its speed and its width must be known.
std::string pcie_text(const PcieLink& link);

}  // namespace ft
