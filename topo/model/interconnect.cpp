#include "topo/model/interconnect.hpp"

#include <algorithm>
#include <cstddef>
#include <tuple>

namespace ft {

const char* name_of(LinkKind kind) noexcept {
    constexpr std::array names{"nvlink", "xgmi", "ualink"};
    return names[static_cast<std::size_t>(kind)];
}

const char* title_of(LinkKind kind) noexcept {
    constexpr std::array titles{"NVLink", "xGMI", "UALink"};
    return titles[static_cast<std::size_t>(kind)];
}

void Interconnect::normalize() {
    const auto ends = [](const Link& link) { return std::tuple(link.from, link.to, link.kind); };
    std::ranges::sort(links, [&](const Link& a, const Link& b) {
        return std::tuple(ends(a), b.bandwidth, b.count) <
               std::tuple(ends(b), a.bandwidth, a.count);
    });
    const auto same_ends = [&](const Link& a, const Link& b) { return ends(a) == ends(b); };
    links.erase(std::unique(links.begin(), links.end(), same_ends), links.end());
}

}  // namespace ft
