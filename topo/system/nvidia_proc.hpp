#pragma once

#include <filesystem>

#include "topo/model/machine.hpp"

namespace ft {

/// Sets the MIG partitions and the driver's devices of the machine's NVIDIA GPUs, from /proc and
/// /dev below `root`. Without /proc/driver, /dev alone may tell. No library of NVIDIA's is
/// involved.
void describe_nvidia_gpus(Machine& machine, const std::filesystem::path& root);

/// The version of a GPU's VBIOS as /proc has it, which is question marks until the GPU is first
/// used.
std::string nvidia_vbios(PciAddress gpu, const std::filesystem::path& root);

}  // namespace ft
