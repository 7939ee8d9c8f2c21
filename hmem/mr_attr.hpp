#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include "topo/model/identity.hpp"

/// fi_mr_attr for any libfabric from 1.17, whichever headers we were built with. test/abi checks
/// this against headers that have these names.
namespace ft {

inline constexpr std::uint32_t dmabuf_api_version = FI_VERSION(1, 20);
inline constexpr std::uint64_t mr_dmabuf_flag = 1ULL << 40U;

/// struct fi_mr_dmabuf, which takes the place of mr_iov.
struct MrDmabuf {
    int descriptor;
    std::uint64_t offset;
    std::size_t length;
    void* base;
};

/// The struct has grown from 80 bytes to 112, and a provider reads as much as its API version has.
struct WideMrAttr {
    fi_mr_attr attr{};
    std::array<std::byte, 256> later_members{};
};

/// Every interface's member is an int at the start of the union, `rocr` too, which came in 2.5.
/// Some providers read all 64 bits.
inline void set_iface(fi_mr_attr& attr, HmemIface iface, int device) noexcept {
    attr.iface = static_cast<fi_hmem_iface>(iface);
    attr.device.reserved = 0;
    if (iface != HmemIface::system) attr.device.cuda = device;
}

}  // namespace ft
