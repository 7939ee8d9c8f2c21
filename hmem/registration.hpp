#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include "hmem/classify.hpp"

namespace ft {

enum class DmabufPolicy { automatic, always, never };

/// Empty is auto. Throws an Error for another word.
DmabufPolicy parse_dmabuf_policy(std::string_view word);

struct MrOptions {
    std::uint64_t access =
        FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    std::uint64_t key = 0;  ///< 0 takes any that is free.
    std::uint64_t flags = 0;
    void* context = nullptr;
    DmabufPolicy dmabuf = DmabufPolicy::automatic;
};

/// An open domain.
struct Target {
    fid_domain* domain = nullptr;
    const fi_info* info = nullptr;
    fid_ep* endpoint = nullptr;
    bool pcie_mapping = false;  ///< For this range's GPU and this NIC.
};

/// The values of enum fabtopo_way.
enum class Way { plain, dmabuf, dmabuf_pcie };

struct CloseMr {
    void operator()(fid_mr* mr) const noexcept { fi_close(&mr->fid); }
};

struct Region {
    std::unique_ptr<fid_mr, CloseMr> mr;
    Way way = Way::plain;
    std::uint64_t remote_address = 0;  ///< Of the range's first byte, for a peer's RMA.
    Descriptor dmabuf{};               ///< For a provider that may need it as long as the region.
};

/// Registers one range, on any number of domains. While it exists the range's context is current,
/// and a dma-buf that it exports stays open. The regions do not depend on it.
class Registrar {
public:
    Registrar(const Range& range, const MrOptions& options)
        : range_(range), options_(options), binding_(range.runtime, range.owner) {}

    /// Throws an Error with libfabric's code, that names the cause and the cure.
    Region register_on(const Target& target);

private:
    /// These give 0 or libfabric's negative code.
    int attempt(const Target& target, Way way, Region& region);
    /// The same, with the reason in `failure`, which may also be that there is no dma-buf.
    int attempt_dmabuf(const Target& target, Region& region, std::string& failure);

    Range range_;
    MrOptions options_;
    Binding binding_;
    std::map<Way, Dmabuf> exported_;
};

}  // namespace ft
