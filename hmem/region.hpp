// One region on one domain: the call that makes it, and a close that ends its key.
#pragma once

#include <cstdint>
#include <memory>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include "hmem/extent.hpp"
#include "topo/base/descriptor.hpp"

namespace ft {

/// An open domain.
struct Target {
    fid_domain* domain = nullptr;
    const fi_info* info = nullptr;
    fid_ep* endpoint = nullptr;
    bool pcie_mapping = false;  ///< Whether to export through the GPU's PCIe window.

    /// Of its mr_mode.
    [[nodiscard]] bool has_mode(int bit) const noexcept;
};

/// The values of enum fabtopo_way.
enum class Way { plain, dmabuf, dmabuf_pcie, staged };

struct CloseMr {
    /// The domain whose cache would keep the region's key valid, if there is one.
    fid_domain* caching_domain = nullptr;

    /// Gives 0 or libfabric's negative code.
    int operator()(fid_mr* mr) const noexcept;
};

/// It must close before the endpoint that it is bound to.
struct Region {
    Descriptor dmabuf{};  ///< For a provider that needs it as long as the region.
    std::unique_ptr<fid_mr, CloseMr> mr{};
    Way way = Way::plain;
    std::uint64_t remote_address = 0;  ///< Of its first byte, for a peer's RMA.
    Extent extent{};                   ///< Within the range.

    /// Gives 0, or libfabric's negative code, and then the region stays as it is.
    int close() noexcept;
};

/// Whether this thread is inside call_regattr(). That call may pass through our own provider or
/// hook, which must then add nothing.
bool is_registering() noexcept;

/// fi_mr_regattr(). With `any_key` it looks for a free one, unless the provider chooses.
int call_regattr(const Target& target, fi_mr_attr& attr, std::uint64_t flags, bool any_key,
                 fid_mr*& mr);

/// Registers the bytes as host memory, whatever they are, and closes them again. That shows whether
/// the kernel can pin them for the NIC, and makes no provider export a dma-buf. Gives 0 or the
/// positive code.
int try_as_host_memory(const Target& target, iovec bytes);

/// Makes the provider release all the regions that it keeps in its cache and nobody uses.
void empty_cache(fid_domain* domain) noexcept;

}  // namespace ft
