#include "topo/model/interconnect.hpp"

#include <cstddef>

namespace ft {

const char* name_of(LinkKind kind) noexcept {
    constexpr std::array names{"nvlink", "xgmi", "ualink"};
    return names[static_cast<std::size_t>(kind)];
}

const char* title_of(LinkKind kind) noexcept {
    constexpr std::array titles{"NVLink", "xGMI", "UALink"};
    return titles[static_cast<std::size_t>(kind)];
}

}  // namespace ft
