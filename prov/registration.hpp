// What becomes of a program's fi_mr_reg(), fi_mr_regv() and fi_mr_regattr().
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <fabtopo/fabtopo.h>

#include "prov/endpoints.hpp"
#include "prov/region_cache.hpp"

namespace ft::prov {

/// Registers memory on one domain of the core. Host memory reaches the same function of the core
/// with the same arguments. Device memory goes through fabtopo_register_attr().
struct RegistrationHandler {
    const fabtopo* topology;
    fid* domain;
    const fi_ops_mr* core;
    // What the domain was opened with.
    std::string name;
    std::string stack;
    std::uint32_t api_version;
    std::uint32_t provider_version;
    std::uint64_t caps;
    int mr_mode;
    std::shared_ptr<Endpoints> endpoints{};  ///< Only where a registration may have to change them.
    std::shared_ptr<RegionCache> cache{};    ///< Only where the core has a cache.

    [[nodiscard]] bool has_hmem() const noexcept { return (caps & FI_HMEM) != 0; }

    int reg(const void* address, std::size_t length, std::uint64_t access, std::uint64_t offset,
            std::uint64_t key, std::uint64_t flags, fid_mr** mr, void* context) const noexcept;
    int regv(const iovec* ranges, std::size_t count, std::uint64_t access, std::uint64_t offset,
             std::uint64_t key, std::uint64_t flags, fid_mr** mr, void* context) const noexcept;
    int regattr(const fi_mr_attr* attr, std::uint64_t flags, fid_mr** mr) const noexcept;
};

}  // namespace ft::prov
