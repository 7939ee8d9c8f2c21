#include "topo/model/bandwidth.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace ft {

std::optional<Bandwidth> Bandwidth::reported_gbps(double gbps) noexcept {
    // The ceiling keeps sums over any number of NICs far from overflow.
    if (!(gbps >= 0.001 && gbps <= 1e6)) return std::nullopt;
    return Bandwidth(static_cast<std::uint64_t>(std::llround(gbps * 1000)));
}

std::optional<Bandwidth> Bandwidth::pcie(double gigatransfers, unsigned lanes) noexcept {
    double payload = 242.0 / 256;  // flits, from Gen6
    if (gigatransfers < 8) {
        payload = 8.0 / 10;
    } else if (gigatransfers < 64) {
        payload = 128.0 / 130;
    }
    return reported_gbps(gigatransfers * lanes * payload);
}

std::string Bandwidth::gbps_text() const {
    return in_gbps() >= 10 ? fmt::format("{:.0f}", in_gbps()) : fmt::format("{:.2g}", in_gbps());
}

}  // namespace ft
