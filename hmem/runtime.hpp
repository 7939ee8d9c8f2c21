#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hmem/kind.hpp"
#include "topo/base/descriptor.hpp"
#include "topo/base/lazy.hpp"
#include "topo/model/machine.hpp"

/// What fabtopo asks of a vendor's compute runtime. Each runtime's file implements it.
namespace ft {

/// The values of enum fabtopo_memory.
enum class MemoryKind { host, pinned, device, managed, vmm };

const char* name_of(MemoryKind kind) noexcept;

/// A device as one runtime shows it.
struct RuntimeDevice {
    std::optional<AcceleratorId> accelerator{};
    std::optional<std::uint32_t> partition{};
    std::optional<std::uint64_t> hsa_agent{};
    int hmem_device = 0;  ///< What libfabric calls it in fi_mr_attr.device.
    std::string doubt{};  ///< Why any of the above is missing.
};

struct AddressRange {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;  ///< One past the last byte.
};

/// Whose memory something is.
struct Owner {
    std::optional<int> ordinal{};
    void* context = nullptr;  ///< CUDA's. VMM and pool memory have none.
};

/// One allocation, or one mapped piece of a reserved range.
struct Allocation {
    MemoryKind kind = MemoryKind::device;
    Owner owner{};
    /// Nothing if the runtime does not tell. Where the true end is dear to find, a lower address.
    std::optional<std::uintptr_t> end{};
    std::optional<PciAddress> attached_nic{};
    /// The runtime holds the address, but no memory is there: a reserved range, or a freed piece.
    bool is_hole = false;
};

struct Dmabuf {
    Descriptor file;
    std::uint64_t offset = 0;  ///< Of the first byte that was asked for.

    /// Of the whole dma-buf, as the kernel tells it. 0 if it does not.
    [[nodiscard]] std::uint64_t size() const noexcept;
};

/// One id that stands for two, in that order.
constexpr std::uint64_t mix_ids(std::uint64_t first, std::uint64_t second) noexcept {
    return first * 0x9e37'79b9'7f4a'7c15 + second;
}

/// A vendor's compute runtime, whose library is loaded. What it cannot do throws an Error (ENOSYS).
class Runtime {
public:
    explicit Runtime(RuntimeKind kind) : kind_(kind) {}
    virtual ~Runtime() = default;

    [[nodiscard]] RuntimeKind kind() const noexcept { return kind_; }

    /// By ordinal. The first call starts the runtime. Throws an Error (ENOSYS) if there are none.
    const std::vector<RuntimeDevice>& devices();

    /// Whether the process has started this copy of the library. It tells copies apart.
    virtual bool is_started() { return false; }

    /// Nothing if the address is not its own, or if the process has not started it. The caller has
    /// no interest in what lies at `end` and beyond.
    virtual std::optional<Allocation> find(std::uintptr_t address, std::uintptr_t end) = 0;
    std::optional<Allocation> find(std::uintptr_t address) { return find(address, address + 1); }

    /// Whether it keeps the address for a device, though the kernel may take it for host memory.
    virtual bool keeps_for_device(std::uintptr_t /*address*/) { return false; }

    /// Without starting it. Empty where that cannot be done.
    virtual std::string version() { return {}; }

    /// Makes the owner's context current on this thread, until the matching leave().
    virtual void enter(const Owner& /*owner*/) {}
    virtual void leave(const Owner& /*owner*/) noexcept {}

    /// Nothing if it does not say.
    virtual std::optional<bool> can_export(int /*ordinal*/) { return std::nullopt; }
    /// The owner's context must be current. `pcie` asks for CUDA's mapping through the PCIe window.
    /// Throws an Error: EOPNOTSUPP, with the cause and the cure, if this memory cannot be exported.
    virtual Dmabuf export_dmabuf(std::uintptr_t address, std::size_t length, bool pcie) = 0;
    /// The cause and the cure, if the runtime says that no NIC may reach this memory. Otherwise
    /// empty. The owner's context must be current.
    virtual std::string why_not_for_rdma(std::uintptr_t /*address*/, std::size_t /*length*/) {
        return {};
    }

    /// Makes the runtime's synchronous copies into this memory end before their calls return, so
    /// that a NIC reads no stale bytes. False if the memory does not allow that.
    virtual bool synchronize_copies(std::uintptr_t /*address*/, std::size_t /*length*/) {
        return true;
    }

    /// A number that stays the same for this range until any of its memory is freed. Throws an
    /// Error if the memory is gone, or the runtime cannot tell.
    virtual std::uint64_t allocation_id(std::uintptr_t address, std::size_t length);

    virtual void* allocate(int ordinal, std::size_t length);
    virtual void free(void* address, const Owner& owner);
    /// Maps several pieces side by side, as PyTorch's expandable segments do.
    virtual void* allocate_vmm(int ordinal, std::size_t length);
    virtual void free_vmm(void* address, const Owner& owner);
    /// `owner` is that of a side which is this runtime's.
    virtual void copy(void* to, const void* from, std::size_t length, const Owner& owner);

protected:
    virtual std::vector<RuntimeDevice> list_devices() = 0;

    /// The device at that address or alias. Its partition is known if the accelerator has only one.
    [[nodiscard]] RuntimeDevice device_at(const Machine& machine, PciAddress address,
                                          int ordinal) const;

private:
    [[noreturn]] void throw_unsupported(const char* action) const;

    RuntimeKind kind_;
    Lazy<std::vector<RuntimeDevice>> devices_;
};

/// Holds an owner's context current, and gives the thread its own back. `runtime` may be null.
class ContextScope {
public:
    ContextScope(Runtime* runtime, const Owner& owner) : runtime_(runtime), owner_(owner) {
        if (runtime_ != nullptr) runtime_->enter(owner_);
    }
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope() {
        if (runtime_ != nullptr) runtime_->leave(owner_);
    }

private:
    Runtime* runtime_;
    Owner owner_;
};

}  // namespace ft
