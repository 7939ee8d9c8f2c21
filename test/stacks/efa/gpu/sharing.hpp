// Inter-process handles for the fake GPUs' memory, by which libfabric's shm copies between GPUs.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <string>

#include "test/fakes/world/world.hpp"
#include "topo/base/descriptor.hpp"

namespace fake {

/// What a handle holds: a file in the owner's process, with the allocation's contents.
struct SharedAllocation {
    pid_t process;
    int file;
    int device;
    std::size_t size;
};

inline bool map_over(char* contents, std::size_t size, int file) {
    return mmap(contents, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
           contents;
}

/// Writes the handle of the allocation at `address`. The first call moves its contents into a file,
/// which stays open until the process ends. VMM and pools have no such handle.
inline bool share(Owner owner, const void* address, void* handle) {
    static auto* const files = new std::map<const char*, int>;
    const auto block = block_at(owner, address);
    if (!block || block->kind != Kind::device) return false;
    if (!files->contains(block->base)) {
        const int file = memfd_create("gpu-memory", MFD_CLOEXEC);
        if (write(file, block->contents, block->size) != static_cast<ssize_t>(block->size) ||
            !map_over(block->contents, block->size, file))
            return false;
        files->emplace(block->base, file);
    }
    const SharedAllocation shared{getpid(), files->at(block->base), block->device, block->size};
    std::memcpy(handle, &shared, sizeof shared);
    return true;
}

/// A device address of this process for that allocation, or null.
inline void* open_shared(Owner owner, const void* handle) {
    SharedAllocation shared{};
    std::memcpy(&shared, handle, sizeof shared);
    const std::string path =
        "/proc/" + std::to_string(shared.process) + "/fd/" + std::to_string(shared.file);
    const ft::Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    char* const address = allocate(owner, Kind::device, shared.device, shared.size);
    return map_over(contents_of(owner, address), shared.size, file.get()) ? address : nullptr;
}

}  // namespace fake
