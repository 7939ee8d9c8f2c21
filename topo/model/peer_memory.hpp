#pragma once

#include <array>

#include "topo/model/identity.hpp"

namespace ft {

/// A kernel module through which a NIC's driver reaches GPU memory without a dma-buf.
struct PeerMemorySign {
    Vendor vendor;
    const char* name;
    const char* path;  ///< What exists below /sys while it is loaded.
};

inline constexpr std::array peer_memory_signs = std::to_array<PeerMemorySign>({
    {Vendor::nvidia, "nvidia_peermem", "module/nvidia_peermem"},
    {Vendor::nvidia, "nv_peer_mem", "module/nv_peer_mem"},
    {Vendor::nvidia, "efa_nv_peermem", "module/efa_nv_peermem"},
    {Vendor::nvidia, "nv_mem", "kernel/mm/memory_peers/nv_mem/version"},
    {Vendor::nvidia, "nv_mem_nc", "kernel/mm/memory_peers/nv_mem_nc/version"},
    {Vendor::amd, "amdkfd", "kernel/mm/memory_peers/amdkfd/version"},
    {Vendor::amd, "amdkfd", "kernel/memory_peers/amdkfd/version"},
    {Vendor::amd, "amdkfd", "memory_peers/amdkfd/version"},
});

}  // namespace ft
