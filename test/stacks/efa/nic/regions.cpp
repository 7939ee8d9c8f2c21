// Registered memory.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include "test/stacks/efa/nic/nic.hpp"

#undef ibv_reg_mr

namespace fake::efa {
namespace {

struct Region : ibv_mr {
    Memory memory;
    unsigned access;
};

struct RegionTable {
    std::mutex mutex;
    std::map<std::uint32_t, Region> by_key;
    std::uint32_t last_key = 0;
};

RegionTable& region_table() {
    static auto* const table = new RegionTable;
    return *table;
}

Memory memory_at(const void* address, std::size_t length) {
    for (const Owner owner : {Owner::cuda, Owner::rocm}) {
        if (char* const contents = contents_of(owner, address); contents != address)
            return {{contents, length}, true};
    }
    return {{static_cast<char*>(const_cast<void*>(address)), length}, false};
}

/// NVIDIA's peer-memory module pins within one allocation or piece, and no memory that migrates.
bool can_pin(void* address, const Memory& memory) {
    if (const auto block = block_at(Owner::cuda, address); block && block->kind != Kind::pinned) {
        if (block->kind == Kind::managed || block->kind == Kind::vmm_without_rdma ||
            static_cast<char*>(address) + memory.bytes.size() > block->base + block->size)
            return false;
    }
    if (memory.on_gpu) return !setting("efa").has("no_peer_memory");
    const auto page = static_cast<std::uintptr_t>(getpagesize());
    return msync(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) / page * page),
                 1, MS_ASYNC) == 0;
}

ibv_mr* refuse(int code) {
    errno = code;
    return nullptr;
}

/// Work requests name the region's first byte by `address`.
ibv_mr* add_region(ibv_pd* domain, std::uint64_t address, Memory memory, unsigned access,
                   const char* way) {
    if (const unsigned code = faults_of(domain->context).number("refuses");
        code != 0 && memory.on_gpu)
        return refuse(static_cast<int>(code));
    if ((access & IBV_ACCESS_REMOTE_WRITE) != 0 &&
        (capabilities() & EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE) == 0)
        return refuse(EOPNOTSUPP);
    if (memory.bytes.size() > max_region_bytes()) return refuse(EINVAL);
    if (const unsigned most = setting("efa").number("most_regions");
        most != 0 && adjust("region", 0) >= static_cast<int>(most))
        return refuse(ENOMEM);
    if (memory.on_gpu)
        log_event(domain->context, way + (" " + std::to_string(memory.bytes.size())));
    RegionTable& table = region_table();
    const std::lock_guard lock(table.mutex);
    adjust("region", 1);
    adjust("pinning", 1);
    const std::uint32_t key = ++table.last_key;
    const ibv_mr verbs{domain->context,
                       domain,
                       reinterpret_cast<void*>(address),
                       memory.bytes.size(),
                       0,
                       key,
                       key};
    return &table.by_key.emplace(key, Region{verbs, memory, access}).first->second;
}

}  // namespace

std::optional<Memory> registered_memory(const ibv_pd* domain, std::uint32_t key,
                                        std::uint64_t address, std::size_t length,
                                        unsigned access) {
    if (length == 0) return Memory{};
    RegionTable& table = region_table();
    const std::lock_guard lock(table.mutex);
    const auto found = table.by_key.find(key);
    if (found == table.by_key.end()) return std::nullopt;
    const Region& region = found->second;
    const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(region.addr);
    if (region.pd != domain || (region.access & access) != access || offset > region.length ||
        length > region.length - offset)
        return std::nullopt;
    return Memory{region.memory.bytes.subspan(offset, length), region.memory.on_gpu};
}

}  // namespace fake::efa

extern "C" {

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* address, std::size_t length, std::uint64_t iova,
                         unsigned access) {
    const fake::efa::Memory memory = fake::efa::memory_at(address, length);
    if (!fake::efa::can_pin(address, memory)) return fake::efa::refuse(EFAULT);
    return fake::efa::add_region(domain, iova, memory, access, "registers by address");
}

ibv_mr* ibv_reg_mr(ibv_pd* domain, void* address, std::size_t length, int access) {
    return ibv_reg_mr_iova2(domain, address, length, reinterpret_cast<std::uintptr_t>(address),
                            static_cast<unsigned>(access));
}

/// The bytes are found by the descriptor and the offset alone, so a wrong offset moves wrong data.
ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, std::uint64_t offset, std::size_t length,
                          std::uint64_t iova, int descriptor, int access) {
    if (fake::setting("efa").has("no_dmabuf")) return fake::efa::refuse(EOPNOTSUPP);
    fake::Export exported;
    if (pread(descriptor, &exported, sizeof exported, 0) != sizeof exported)
        return fake::efa::refuse(EBADF);
    const auto page = static_cast<std::uint64_t>(getpagesize());
    if (offset + length > exported.size || offset % page != iova % page)
        return fake::efa::refuse(EINVAL);
    return fake::efa::add_region(
        domain, iova,
        fake::efa::memory_at(reinterpret_cast<void*>(exported.first + offset), length),
        static_cast<unsigned>(access), "registers by dma-buf");
}

int ibv_dereg_mr(ibv_mr* region) {
    const std::uint32_t key = region->lkey;
    const std::lock_guard lock(fake::efa::region_table().mutex);
    fake::efa::region_table().by_key.erase(key);
    fake::adjust("region", -1);
    return 0;
}

int efadv_query_mr(ibv_mr* /*region*/, efadv_mr_attr* place, std::uint32_t size) {
    std::memset(place, 0, size);
    return 0;
}

}  // extern "C"
