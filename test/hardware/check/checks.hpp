// The checks that need a GPU or an RDMA NIC. Each prints what it saw, and throws if it fails.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "test/hardware/check/gpu.hpp"

namespace ft::hardware {

/// Throws the message unless the condition holds.
template <typename... Args>
void expect(bool condition, fmt::format_string<Args...> format, Args&&... args) {
    if (!condition) throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

/// Each ordinal names the accelerator at the address that the runtime gives for it.
void check_ordinals(const Gpus& gpus);
/// The devices that are predicted before the runtime starts are those that it then shows.
void check_visibility(const Gpus& gpus);
/// The same, with the last device's UUID as the list of visible devices.
void check_visibility_by_uuid(const Gpus& gpus);
/// NVML and CUDA agree on each GPU's identity, and on which GPUs reach each other.
void check_nvml(const Gpus& gpus);

/// A lookup finds the memory's kind and owner, and refuses a range that runs past its end.
void check_lookup(const Gpus& gpus, Kind kind);
/// Bytes that are copied to the memory come back unchanged.
void check_copy(const Gpus& gpus, Kind kind);
/// The memory is exported as a dma-buf that covers the range.
void check_export(const Gpus& gpus, Kind kind);

enum class Way { shm, rdma };

/// Two processes move bytes by send, write and read. Without a runtime the memory is the host's.
void check_transfer(Way way, std::optional<fabtopo_runtime> runtime, Kind kind);

}  // namespace ft::hardware
