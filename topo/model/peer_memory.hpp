// The kernel modules through which a NIC's driver reaches GPU memory without a dma-buf. The library
// and `doctor` both take their advice from here.
#pragma once

#include <array>

#include "topo/model/identity.hpp"
#include "topo/model/network.hpp"

namespace ft {

struct PeerMemorySign {
    Vendor vendor;
    const char* name;
    const char* path;  ///< What exists below /sys while it is loaded.
    PeerMemoryInterface interface = PeerMemoryInterface::verbs;
    const char* cure = nullptr;  ///< Only of the module to recommend: how to get it.

    [[nodiscard]] constexpr bool serves(Vendor gpu, Network network) const noexcept {
        return gpu == vendor && row_of(network).peer_memory == interface;
    }
};

inline constexpr std::array peer_memory_signs = std::to_array<PeerMemorySign>({
    {Vendor::nvidia, "nvidia_peermem", "module/nvidia_peermem", PeerMemoryInterface::verbs,
     "modprobe nvidia_peermem"},
    {Vendor::nvidia, "nv_peer_mem", "module/nv_peer_mem"},
    {Vendor::nvidia, "efa_nv_peermem", "module/efa_nv_peermem", PeerMemoryInterface::efa,
     "modprobe efa_nv_peermem"},
    {Vendor::nvidia, "nv_mem", "kernel/mm/memory_peers/nv_mem/version"},
    {Vendor::nvidia, "nv_mem_nc", "kernel/mm/memory_peers/nv_mem_nc/version"},
    {Vendor::amd, "amdkfd", "kernel/mm/memory_peers/amdkfd/version", PeerMemoryInterface::verbs,
     "install AMD's amdgpu driver, and an RDMA driver with peer memory"},
    {Vendor::amd, "amdkfd", "kernel/memory_peers/amdkfd/version"},
    {Vendor::amd, "amdkfd", "memory_peers/amdkfd/version"},
});

/// The module to recommend for a vendor's memory on a network. Null where there is none.
constexpr const PeerMemorySign* recommended_peer_memory(Vendor vendor, Network network) noexcept {
    for (const PeerMemorySign& sign : peer_memory_signs) {
        if (sign.cure != nullptr && sign.serves(vendor, network)) return &sign;
    }
    return nullptr;
}

}  // namespace ft
