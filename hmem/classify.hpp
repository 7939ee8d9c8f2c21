#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "hmem/runtimes.hpp"

/// From a pointer to the memory's kind and owner.
namespace ft {

/// A range of memory, and whose it is.
struct Range {
    std::uintptr_t address = 0;
    std::size_t length = 0;
    MemoryKind kind = MemoryKind::host;
    HmemIface iface = HmemIface::system;
    int hmem_device = 0;
    std::optional<AcceleratorId> accelerator{};
    std::optional<std::uint32_t> partition{};
    std::optional<std::uint32_t> numa{};
    std::optional<PciAddress> attached_nic{};  ///< The NIC that the runtime itself names.
    Runtime* runtime = nullptr;  ///< Null for host memory, and where no runtime knows it.
    Owner owner{};
};

/// Asks the runtimes that the process has started, then the kernel. Throws an Error: EFAULT for
/// a range that is not all one owner's, ENODEV for a device that the machine lacks.
Range classify(const Runtimes& runtimes, const void* address, std::size_t length);

/// The same where the caller names the accelerator, and its number in the vendor's runtime.
Range classify_on(const Runtimes& runtimes, AcceleratorId accelerator, int device,
                  const void* address, std::size_t length);

/// By the runtimes alone. A hole in a runtime's range has the kind of what could be there.
MemoryKind memory_kind(const Runtimes& runtimes, const void* address);

/// Of the kind `device` or `vmm`. Throws an Error: ENOSYS if the runtime or the device has no such.
void* allocate_memory(Runtime& runtime, int ordinal, MemoryKind kind, std::size_t length);

/// Frees what allocate_memory() gave.
void free_memory(const Runtimes& runtimes, void* address);

/// Copies between host, CUDA and HIP memory.
void copy_memory(const Runtimes& runtimes, void* to, const void* from, std::size_t length);

}  // namespace ft
