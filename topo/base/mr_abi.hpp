// fi_mr_attr for any libfabric from 1.17, whichever headers fabtopo was built with. The library and
// the provider both use it, and test/abi checks it against headers that have these names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

namespace ft {

inline constexpr std::uint32_t dmabuf_api_version = FI_VERSION(1, 20);
inline constexpr std::uint64_t mr_dmabuf_flag = 1ULL << 40U;
/// OFI_MR_NOCACHE, by which libfabric's own layers keep a region out of the provider's cache. Its
/// headers do not have it.
inline constexpr std::uint64_t mr_no_cache_flag = 1ULL << 60U;
/// FI_OPT_CUDA_API_PERMITTED, from API 1.18.
inline constexpr int cuda_api_permitted_option = 10;

/// struct fi_mr_dmabuf, which takes the place of mr_iov.
struct MrDmabuf {
    int descriptor;
    int padding;  ///< 0, since rxm also reads the struct as an iovec, and must find no memory
                  ///< there.
    std::uint64_t offset;
    std::size_t length;
    void* base;
};

/// The struct has grown from 80 bytes to 112, and a provider reads as much as its API version has.
struct WideMrAttr {
    fi_mr_attr attr{};
    std::array<std::byte, 256> later_members{};
};

/// How much of fi_mr_attr a program of that API version has.
constexpr std::size_t mr_attr_size(std::uint32_t api) noexcept {
    std::size_t size = offsetof(fi_mr_attr, device) + sizeof(fi_mr_attr::device);
    if (api >= FI_VERSION(1, 19)) size += sizeof(void*);                       // hmem_data
    if (api >= FI_VERSION(1, 22)) size += sizeof(std::size_t);                 // page_size
    if (api >= FI_VERSION(2, 0)) size += sizeof(void*) + sizeof(std::size_t);  // sub-regions
    return size;
}

}  // namespace ft
