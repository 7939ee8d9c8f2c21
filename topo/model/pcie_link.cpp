#include "topo/model/pcie_link.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace ft {

std::optional<Bandwidth> rate_of(const PcieLink& link) noexcept {
    if (!link.megatransfers || !link.lanes) return std::nullopt;
    return Bandwidth::pcie(*link.megatransfers / 1000.0, *link.lanes);
}

std::string pcie_text(const PcieLink& link) {
    constexpr std::array generations{2500U, 5000U, 8000U, 16000U, 32000U, 64000U, 128000U};
    const std::uint32_t speed = link.megatransfers.value();
    const auto* const generation = std::ranges::find(generations, speed);
    return fmt::format("{} x{} ({} Gb/s)",
                       generation == generations.end()
                           ? fmt::format("{:g} GT/s", speed / 1000.0)
                           : fmt::format("Gen{}", generation - generations.begin() + 1),
                       link.lanes.value(), rate_of(link).value_or(Bandwidth()).gbps_text());
}

}  // namespace ft
