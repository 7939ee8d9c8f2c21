#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/machine.hpp"

/// amdgpu ORs a partition's index into the function bits of its GPU's address, and NCCL does the
/// like for MLOPart. Such an alias may be absent from sysfs, or belong to another kind of device.
namespace ft {

/// The accelerator of that vendor at `alias`, else the one in its slot.
std::optional<AcceleratorId> accelerator_behind(const Machine& machine, Vendor vendor,
                                                PciAddress alias) noexcept;

/// The indices that give `alias`: just one, unless the GPU's own function is not 0.
std::vector<std::uint32_t> partitions_behind(PciAddress physical, PciAddress alias);

/// An address as KFD and HSA report it.
struct AmdLocation {
    PciAddress alias;
    std::uint32_t high_partition = 0;  ///< One variant of the driver puts the index here instead.

    static AmdLocation decode(std::uint32_t domain, std::uint32_t location_id) noexcept;
};

/// A MIG instance, as NVML lists it.
struct MigInstance {
    std::string uuid;  ///< "MIG-...".
    PciAddress pci;
    std::uint32_t index = 0;
};

}  // namespace ft
