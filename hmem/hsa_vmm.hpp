#pragma once

#include "hmem/hsa_abi.hpp"
#include "hmem/runtime.hpp"

namespace ft {

/// Memory that one call has mapped into a reserved range.
struct VmmPiece {
    AddressRange range;  ///< Its end may be cut to what the caller asked about.
    hsa::Handle pool;    ///< The newest ROCm gives 0 for a piece that was imported.
};

/// Finds and exports the pieces of ROCm's VMM. No call of HSA gives a piece's bounds. One tells
/// whether an address is mapped, and another succeeds only at the first byte of a piece.
class HsaVmm {
public:
    explicit HsaVmm(const Library& library) : library_(library) {}

    /// For ROCm 7, which tells the length of the piece that an address is in, but not its start.
    [[nodiscard]] std::optional<VmmPiece> piece_of_length(std::uintptr_t address,
                                                          std::size_t length) const;

    /// For ROCm 6, which tells only where the reservation starts. The piece is the one at the start
    /// of `wanted`, and nothing for a hole. `gpu` is any GPU, and `hint` is what HIP takes for the
    /// piece. Without that, the search visits each page from the piece's start to `wanted`'s end.
    [[nodiscard]] std::optional<VmmPiece> piece_in_reservation(
        AddressRange wanted, std::uintptr_t reservation, hsa::Agent gpu,
        std::optional<AddressRange> hint) const;

    [[nodiscard]] bool is_owner(hsa::Agent agent, const VmmPiece& piece) const;

    /// Throws an Error (EOPNOTSUPP) for a range that goes on into another piece.
    [[nodiscard]] Dmabuf export_dmabuf(const VmmPiece& piece, std::uintptr_t address,
                                       std::size_t length) const;

private:
    /// Calls `use` with the handle of the piece that starts there. False if none does.
    template <typename Use>
    bool with_handle(std::uintptr_t start, Use use) const;
    [[nodiscard]] std::optional<hsa::Handle> pool_of_piece_from(std::uintptr_t start) const;
    /// The nearest piece that starts at a multiple of `step`, from `address` down to `lowest`. Its
    /// end is not set.
    [[nodiscard]] std::optional<VmmPiece> search_down(std::uintptr_t address, std::uintptr_t lowest,
                                                      std::size_t step) const;
    [[nodiscard]] bool is_supported() const noexcept;
    [[nodiscard]] bool is_mapped(std::uintptr_t address, hsa::Agent gpu) const;

    Library library_;
    Function<hsa::pointer_info> pointer_info_ = library_.need(hsa::pointer_info);
    // ROCm 5 has no VMM, and lacks most of these.
    Function<hsa::vmm_access> access_ = library_.find(hsa::vmm_access);
    Function<hsa::vmm_retain> retain_ = library_.find(hsa::vmm_retain);
    Function<hsa::vmm_release> release_ = library_.find(hsa::vmm_release);
    Function<hsa::vmm_properties> properties_ = library_.find(hsa::vmm_properties);
    Function<hsa::agent_pool_info> agent_pool_info_ = library_.find(hsa::agent_pool_info);
};

}  // namespace ft
