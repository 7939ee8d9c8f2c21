// How a site has joined its rails, which nothing inside a host tells.
#pragma once

#include <optional>
#include <string_view>

namespace ft {

/// With neither fact, two NICs meet if they are in one subnet. A wiring that is unknown is an empty
/// std::optional.
struct Wiring {
    bool routed = false;    ///< Routers join the subnets.
    bool isolated = false;  ///< A NIC reaches only the other hosts' NICs of the same rail.

    bool operator==(const Wiring&) const = default;
};

/// "subnets", "routed", "isolated" or "isolated,routed".
const char* name_of(Wiring wiring) noexcept;

/// Reads such a name, with its words in any order. Empty text and "unknown" give nothing. Throws an
/// Error for any other text.
std::optional<Wiring> parse_wiring(std::string_view text);

}  // namespace ft
