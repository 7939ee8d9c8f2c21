#pragma once

#include <optional>
#include <string_view>

#include "topo/model/health.hpp"

namespace ft {

/// Finds the controls in a function's config space. Nothing if the bytes do not tell: the kernel
/// gives a plain user only the first 64, and a damaged list of capabilities proves no absence.
std::optional<PciControls> parse_pci_controls(std::string_view config) noexcept;

}  // namespace ft
