// The bandwidth of each NIC by itself, and what counts as slow.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "topo/model/machine.hpp"

namespace ft {

/// By NIC.
using Speeds = std::vector<std::optional<Bandwidth>>;

inline constexpr std::uint64_t slow_percent = 40;

Speeds line_rates_of(const Machine& machine);

/// A port without a link reports no rate, or its driver's default. Here it has the usual rate of
/// the ports with its PCI id that are up, unless one of those has the rate that it reports.
/// Where none is up, a rate that may be the default is unknown.
/// Only cards with as many ports as its own count, if there are any.
Speeds line_rates_when_up(const Machine& machine);

/// The lower of each NIC's line rate and its card's PCIe link. The NICs in `sharing`, which is in
/// order, divide that link with the others of their card.
Speeds bandwidths_of(const Machine& machine, const Speeds& line_rates,
                     const std::vector<NicId>& sharing);

/// The speed that carries most of the bandwidth. Nothing if no speed is known.
std::optional<Bandwidth> main_speed(std::span<const std::optional<Bandwidth>> speeds);

/// Whether both are known, and `speed` is under 40% of `main`.
bool is_slow(std::optional<Bandwidth> speed, std::optional<Bandwidth> main) noexcept;

}  // namespace ft
