#pragma once

#include <cstddef>
#include <cstdint>

#include "hmem/runtimes.hpp"

namespace ft {

/// Owns memory on an accelerator, for a trial or a probe.
class DeviceMemory {
public:
    /// Loads and starts the vendor's runtime. Throws an Error if that cannot allocate there.
    DeviceMemory(const Runtimes& runtimes, AcceleratorId id, MemoryKind kind, std::size_t length);
    DeviceMemory(const DeviceMemory&) = delete;
    DeviceMemory& operator=(const DeviceMemory&) = delete;
    ~DeviceMemory();

    [[nodiscard]] std::uint8_t* data() const noexcept { return data_; }

private:
    const Runtimes& runtimes_;
    std::uint8_t* data_ = nullptr;
};

}  // namespace ft
