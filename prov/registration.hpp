#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <fabtopo/fabtopo.h>

namespace ft::prov {

/// Registers memory on one domain of the core. Host memory reaches the same function of the core
/// with the same arguments. Device memory reaches `regattr`, with its interface and device.
struct Registrar {
    const fabtopo* topology;
    fid* domain;
    const fi_ops_mr* core;
    std::uint32_t api_version;
    bool has_hmem;
    std::string title;  ///< "rxe0 of verbs;ofi_rxm", for the log.

    int reg(const void* address, std::size_t length, std::uint64_t access, std::uint64_t offset,
            std::uint64_t key, std::uint64_t flags, fid_mr** mr, void* context) const noexcept;
    int regv(const iovec* ranges, std::size_t count, std::uint64_t access, std::uint64_t offset,
             std::uint64_t key, std::uint64_t flags, fid_mr** mr, void* context) const noexcept;
    int regattr(const fi_mr_attr* attr, std::uint64_t flags, fid_mr** mr) const noexcept;
};

}  // namespace ft::prov
