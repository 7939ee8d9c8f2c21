#include "hmem/hsa_vmm.hpp"

#include <algorithm>

#include "hmem/host_memory.hpp"
#include "topo/base/error.hpp"

namespace ft {

template <typename Use>
bool HsaVmm::with_handle(std::uintptr_t start, Use use) const {
    hsa::Handle handle{};
    if (retain_(&handle, reinterpret_cast<void*>(start)) != hsa::success) return false;
    const hsa::Status status = use(handle);
    release_(handle);
    return status == hsa::success;
}

std::optional<hsa::Handle> HsaVmm::pool_of_piece_from(std::uintptr_t start) const {
    hsa::Handle pool{};
    int type = 0;
    return with_handle(start, [&](hsa::Handle handle) { return properties_(handle, &pool, &type); })
               ? std::optional(pool)
               : std::nullopt;
}

bool HsaVmm::is_mapped(std::uintptr_t address, hsa::Agent gpu) const {
    // The runtime counts the first byte after a piece as part of it, and that address is even.
    int access = 0;
    return access_(reinterpret_cast<void*>(address | 1U), &access, gpu) == hsa::success;
}

bool HsaVmm::is_supported() const noexcept {
    return access_ != nullptr && retain_ != nullptr && release_ != nullptr &&
           properties_ != nullptr && agent_pool_info_ != nullptr;
}

std::optional<VmmPiece> HsaVmm::search_down(std::uintptr_t address, std::uintptr_t lowest,
                                            std::size_t step) const {
    for (std::uintptr_t start = address / step * step; start >= std::max(lowest, step);
         start -= step) {
        if (const auto pool = pool_of_piece_from(start)) return VmmPiece{{start}, *pool};
    }
    return std::nullopt;
}

std::optional<VmmPiece> HsaVmm::piece_of_length(std::uintptr_t address, std::size_t length) const {
    if (!is_supported()) return std::nullopt;
    // Most pieces start at a multiple of the GPU's large page.
    constexpr std::size_t large_page = std::size_t{2} << 20U;
    for (const std::size_t step : {large_page, page_size()}) {
        auto piece = search_down(address, address - std::min(address, length - 1), step);
        hsa::PointerInfo info{};
        info.size = sizeof info;
        // One of the same length, that starts so near, must hold the address.
        if (piece &&
            pointer_info_(reinterpret_cast<void*>(piece->range.start), &info, nullptr, nullptr,
                          nullptr) == hsa::success &&
            info.length == length) {
            piece->range.end = piece->range.start + length;
            return piece;
        }
    }
    return std::nullopt;
}

std::optional<VmmPiece> HsaVmm::piece_in_reservation(AddressRange wanted,
                                                     std::uintptr_t reservation, hsa::Agent gpu,
                                                     std::optional<AddressRange> hint) const {
    if (!is_supported() || !is_mapped(wanted.start, gpu)) return std::nullopt;
    if (hint && is_mapped(hint->end - 1, gpu)) {
        if (const auto pool = pool_of_piece_from(hint->start)) return VmmPiece{*hint, *pool};
    }
    const std::size_t page = page_size();
    auto piece = search_down(wanted.start, reservation, page);
    if (!piece) return std::nullopt;
    std::uintptr_t& end = piece->range.end;
    end = wanted.start / page * page + page;
    while (end < wanted.end && is_mapped(end, gpu) && !pool_of_piece_from(end)) end += page;
    return piece;
}

/// Other agents reach a pool only once they are allowed to.
bool HsaVmm::is_owner(hsa::Agent agent, const VmmPiece& piece) const {
    int access = 0;
    return agent_pool_info_(agent, piece.pool, hsa::pool_access, &access) == hsa::success &&
           access == hsa::pool_allowed_by_default;
}

Dmabuf HsaVmm::export_dmabuf(const VmmPiece& piece, std::uintptr_t address,
                             std::size_t length) const {
    if (piece.pool.handle == 0) {
        throw Error(EOPNOTSUPP,
                    "it is VMM that was imported from another process, which this ROCm cannot "
                    "export again; register it in the process that created it");
    }
    auto* const export_handle = library_.need(hsa::vmm_export);
    int descriptor = -1;
    if (!with_handle(piece.range.start,
                     [&](hsa::Handle handle) { return export_handle(&descriptor, handle, 0); }))
        throw Error(EIO, "{} fails", hsa::vmm_export.name);
    Dmabuf dmabuf{Descriptor(descriptor), address - piece.range.start};
    // An allocation from one of HIP's pools may be longer than the piece that it starts with.
    const std::uintptr_t end = std::min(piece.range.end, piece.range.start + dmabuf.size());
    if (address + length > end) {
        throw Error(EOPNOTSUPP,
                    "ROCm exports each mapped piece of VMM by itself, and this range goes on past "
                    "the piece that ends at {:#x}; register each piece's part, or map one piece",
                    end);
    }
    return dmabuf;
}

}  // namespace ft
