#include "hmem/classify.hpp"

#include <cstring>
#include <vector>

#include "hmem/host_memory.hpp"
#include "topo/base/error.hpp"

namespace ft {
namespace {

Range checked_range(const void* address, std::size_t length) {
    const Range range{reinterpret_cast<std::uintptr_t>(address), length};
    if (length == 0) throw Error(EINVAL, "the range at {} is empty", address);
    if (range.address + length < range.address)
        throw Error(EFAULT, "{} bytes at {} run past the end of the address space", length,
                    address);
    return range;
}

Error bad_range(const Range& range, const std::string& problem) {
    return {EFAULT, "the {} bytes at {:#x} {}", range.length, range.address, problem};
}

/// Only VMM may go on into a further piece, and only on the same device.
void require_one_owner(Runtime& runtime, const Range& range, Allocation piece) {
    const std::uintptr_t end = range.address + range.length;
    while (piece.end.value_or(0) < end) {
        const bool may_go_on = !piece.end || piece.kind == MemoryKind::vmm;
        const std::uintptr_t next_address = piece.end.value_or(end - 1);
        const auto next = may_go_on ? runtime.find(next_address, end) : std::nullopt;
        if (!next || next->is_hole || next->kind != piece.kind ||
            next->end.value_or(end) <= next_address) {
            throw bad_range(
                range,
                fmt::format("run past the {} memory that they start in{}", name_of(piece.kind),
                            piece.end ? fmt::format(", which ends at {:#x}", *piece.end) : ""));
        }
        if (next->owner.ordinal != piece.owner.ordinal || next->attached_nic != piece.attached_nic)
            throw bad_range(range, "span several devices; look up each device's part by itself");
        piece.end = next->end.value_or(end);
    }
}

void set_accelerator(const Machine& machine, AcceleratorId id, Range& range) {
    range.accelerator = id;
    range.numa = machine.tree.numa_of(machine.accelerators[id].node);
}

void set_owner(const Machine& machine, Runtime& runtime, const Allocation& allocation,
               Range& range) {
    require_one_owner(runtime, range, allocation);
    range.iface = iface_of(vendor_of(runtime.kind()));
    range.runtime = &runtime;
    range.owner = allocation.owner;
    range.attached_nic = allocation.attached_nic;
    // As others do under Neuron: a number that fails if a provider should ever use it.
    range.hmem_device = -1;
    if (!allocation.owner.ordinal) return;
    const std::vector<RuntimeDevice>& devices = runtime.devices();
    const auto ordinal = static_cast<std::size_t>(*allocation.owner.ordinal);
    if (ordinal >= devices.size()) return;
    const RuntimeDevice& device = devices[ordinal];
    if (!device.accelerator) {
        throw Error(ENODEV, "{:#x} is on {} device {}, but {}", range.address,
                    name_of(runtime.kind()), ordinal, device.doubt);
    }
    set_accelerator(machine, *device.accelerator, range);
    range.partition = device.partition;
    range.hmem_device = device.hmem_device;
}

struct Answer {
    Runtime* runtime = nullptr;
    std::optional<Allocation> allocation{};
};

Answer ask_noticed_runtimes(const Runtimes& runtimes, std::uintptr_t address, std::uintptr_t end) {
    Answer answer;
    runtimes.find_noticed([&](Runtime& runtime) {
        answer = {&runtime, runtime.find(address, end)};
        return answer.allocation.has_value();
    });
    return answer;
}

/// Device memory is found without asking the loader. For any other answer, a runtime that was
/// loaded since the last lookup may know better.
Answer first_to_know(const Runtimes& runtimes, std::uintptr_t address, std::uintptr_t end) {
    const std::size_t revision = runtimes.revision();
    const Answer answer = ask_noticed_runtimes(runtimes, address, end);
    if (answer.allocation && answer.allocation->kind != MemoryKind::pinned &&
        !answer.allocation->is_hole)
        return answer;
    runtimes.notice_new_libraries();
    return runtimes.revision() == revision ? answer : ask_noticed_runtimes(runtimes, address, end);
}

/// Sets the kind, and the owner of any memory that is not the host's.
void ask_runtimes(const Runtimes& runtimes, Range& range) {
    const std::uintptr_t end = range.address + range.length;
    const auto [runtime, allocation] = first_to_know(runtimes, range.address, end);
    if (!allocation) return;
    if (allocation->is_hole) {
        throw bad_range(range, fmt::format("start in a range that the {} runtime has reserved, "
                                           "where no memory is mapped or allocated",
                                           name_of(runtime->kind())));
    }
    range.kind = allocation->kind;
    if (range.kind != MemoryKind::pinned) {
        set_owner(runtimes.machine(), *runtime, *allocation, range);
    } else if (end > allocation->end.value_or(0)) {
        // A program may lock just a part of its buffer.
        if (memory_kind(runtimes, reinterpret_cast<void*>(end - 1)) != MemoryKind::pinned)
            range.kind = MemoryKind::host;
    }
}

/// For a range that starts in host memory.
bool ends_on_device(const Runtimes& runtimes, const Range& range) {
    const std::uintptr_t last = range.address + range.length - 1;
    const auto keeps_the_end = [&](Runtime& runtime) {
        return last / page_size() != range.address / page_size() && runtime.keeps_for_device(last);
    };
    return range.kind == MemoryKind::host && runtimes.find_noticed(keeps_the_end) != nullptr;
}

}  // namespace

MemoryKind memory_kind(const Runtimes& runtimes, const void* address) {
    const auto byte = reinterpret_cast<std::uintptr_t>(address);
    const auto allocation = first_to_know(runtimes, byte, byte + 1).allocation;
    return allocation ? allocation->kind : MemoryKind::host;
}

Range classify(const Runtimes& runtimes, const void* address, std::size_t length) {
    Range range = checked_range(address, length);
    ask_runtimes(runtimes, range);
    if (range.iface != HmemIface::system) return range;
    if (!is_host_range(range.address, length)) {
        throw bad_range(range,
                        "are not all mapped host memory, and no started runtime knows them; for "
                        "memory of Gaudi, name the accelerator");
    }
    if (ends_on_device(runtimes, range))
        throw bad_range(range, "start in host memory, and end in a device's addresses");
    range.numa = numa_node_of(range.address);
    return range;
}

Range classify_on(const Runtimes& runtimes, AcceleratorId accelerator, int device,
                  const void* address, std::size_t length) {
    const Accelerator& named = runtimes.machine().accelerators[accelerator];
    Range range = checked_range(address, length);
    // Gaudi's addresses are in a space of their own, where any number may stand.
    if (runtime_of(named.vendor)) {
        ask_runtimes(runtimes, range);
        const bool known = range.kind != MemoryKind::host;
        if (known ? range.iface != iface_of(named.vendor) ||
                        range.accelerator.value_or(accelerator) != accelerator
                  : is_host_readable(range.address).value_or(false)) {
            throw Error(EINVAL, "{} is {} memory that is not on {}", address, name_of(range.kind),
                        named.pci.text());
        }
    }
    if (range.accelerator) return range;
    if (range.kind == MemoryKind::host) range.kind = MemoryKind::device;
    range.iface = iface_of(named.vendor);
    range.hmem_device = device;
    set_accelerator(runtimes.machine(), accelerator, range);
    if (named.partitions == 1) range.partition = 0;
    return range;
}

void* allocate_memory(Runtime& runtime, int ordinal, MemoryKind kind, std::size_t length) {
    if (length == 0) throw Error(EINVAL, "the length is 0");
    if (kind == MemoryKind::device) return runtime.allocate(ordinal, length);
    if (kind == MemoryKind::vmm) return runtime.allocate_vmm(ordinal, length);
    throw Error(EINVAL, "fabtopo allocates only device and vmm memory");
}

void free_memory(const Runtimes& runtimes, void* address) {
    const Range range = classify(runtimes, address, 1);
    if (range.kind == MemoryKind::device) {
        range.runtime->free(address, range.owner);
    } else if (range.kind == MemoryKind::vmm) {
        range.runtime->free_vmm(address, range.owner);
    } else {
        throw Error(EINVAL, "{} is not from fabtopo_alloc", address);
    }
}

void copy_memory(const Runtimes& runtimes, void* to, const void* from, std::size_t length) {
    if (length == 0) return;
    const Range target = classify(runtimes, to, length);
    const Range source = classify(runtimes, from, length);
    if (target.runtime != nullptr && source.runtime != nullptr &&
        target.runtime != source.runtime) {
        std::vector<char> staged(length);
        source.runtime->copy(staged.data(), from, length, source.owner);
        target.runtime->copy(to, staged.data(), length, target.owner);
    } else if (const Range& side = target.runtime != nullptr ? target : source;
               side.runtime != nullptr) {
        side.runtime->copy(to, from, length, side.owner);
    } else {
        std::memmove(to, from, length);
    }
}

}  // namespace ft
