#include "hmem/runtime.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "topo/base/error.hpp"
#include "topo/model/partitions.hpp"

namespace ft {

const char* name_of(MemoryKind kind) noexcept {
    constexpr std::array names{"host", "pinned", "device", "managed", "vmm"};
    return names[static_cast<std::size_t>(kind)];
}

std::uint64_t Dmabuf::size() const noexcept {
    return static_cast<std::uint64_t>(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0));
}

const std::vector<RuntimeDevice>& Runtime::devices() {
    return *devices_.get([&] {
        auto listed = std::make_unique<std::vector<RuntimeDevice>>(list_devices());
        if (listed->empty()) throw Error(ENOSYS, "it shows no device");
        return listed;
    });
}

RuntimeDevice Runtime::device_at(const Machine& machine, PciAddress address, int ordinal) const {
    RuntimeDevice device{.accelerator = accelerator_behind(machine, vendor_of(kind_), address),
                         .hmem_device = ordinal};
    if (!device.accelerator) {
        device.doubt = fmt::format("the topology has no {} accelerator at {}",
                                   title_of(vendor_of(kind_)), address.text());
    } else if (machine.accelerators[*device.accelerator].partitions == 1) {
        device.partition = 0;
    }
    return device;
}

void Runtime::throw_unsupported(const char* action) const {
    throw Error(ENOSYS, "fabtopo cannot {} memory under {}", action, name_of(kind_));
}

void* Runtime::allocate(int /*ordinal*/, std::size_t /*length*/) { throw_unsupported("allocate"); }

void Runtime::free(void* /*address*/, const Owner& /*owner*/) { throw_unsupported("free"); }

void* Runtime::allocate_vmm(int /*ordinal*/, std::size_t /*length*/) {
    throw_unsupported("allocate VMM");
}

void Runtime::free_vmm(void* address, const Owner& /*owner*/) {
    throw Error(EINVAL, "{} is not from fabtopo_alloc", address);
}

/// The kernel gives each dma-buf an inode of its own, and these drivers keep an allocation's
/// dma-buf and hand it out again.
std::uint64_t Runtime::allocation_id(std::uintptr_t address, std::size_t length) {
    const Dmabuf dmabuf = export_dmabuf(address, length, false);
    struct stat file {};
    if (fstat(dmabuf.file.get(), &file) != 0) throw Error(EIO, "its dma-buf has no inode");
    return mix_ids(file.st_ino, dmabuf.offset);
}

void Runtime::copy(void* /*to*/, const void* /*from*/, std::size_t /*length*/,
                   const Owner& /*owner*/) {
    throw_unsupported("copy");
}

}  // namespace ft
