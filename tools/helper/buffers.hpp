// The memory that `doctor --probe` and `survey` move.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/topology.hpp"
#include "hmem/device_memory.hpp"

namespace ft::helper {

/// Two of these, and a provider's own queues, fit the kernel's default of 8 MiB of locked memory.
inline constexpr std::size_t buffer_bytes = std::size_t{2} << 20U;

struct Buffers {
    std::uint8_t* source;
    std::uint8_t* sink;
};

/// Room for both buffers, on the accelerator if that can be had.
class BufferPair {
public:
    BufferPair(const Topology& topology, const Runtimes& runtimes, std::optional<AcceleratorId> id);

    [[nodiscard]] bool on_device() const noexcept { return device_.has_value(); }
    [[nodiscard]] Buffers buffers() const noexcept { return {base_, base_ + buffer_bytes}; }
    /// Why they are not on the accelerator that was asked for. Otherwise empty.
    [[nodiscard]] const std::string& why_on_host() const noexcept { return why_on_host_; }

private:
    void allocate_on(const Topology& topology, const Runtimes& runtimes, AcceleratorId id);

    std::optional<DeviceMemory> device_;
    std::vector<std::uint8_t> host_;
    std::uint8_t* base_ = nullptr;
    std::string why_on_host_;
};

/// A buffer's worth of random bytes, which any host can make again from the seed.
std::vector<std::uint8_t> pattern_of(std::uint64_t seed);

}  // namespace ft::helper
