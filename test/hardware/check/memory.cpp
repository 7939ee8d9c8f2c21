// Lookups, copies and dma-bufs of each kind of memory.
#include <unistd.h>

#include "core/runtimes.hpp"
#include "test/hardware/check/checks.hpp"

namespace ft::hardware {
namespace {

bool is_found_as(const Gpus& gpus, Kind kind, fabtopo_memory found) {
    switch (kind) {
        case Kind::device:
            return found == FABTOPO_MEMORY_DEVICE;
        case Kind::pinned:
            return found == FABTOPO_MEMORY_PINNED;
        case Kind::managed:  // HIP pins it where the driver has no shared virtual memory.
            return found == FABTOPO_MEMORY_MANAGED ||
                   (!gpus.is_cuda() && found == FABTOPO_MEMORY_PINNED);
        case Kind::pool:  // HIP can make its pools of VMM.
            return found == FABTOPO_MEMORY_DEVICE ||
                   (!gpus.is_cuda() && found == FABTOPO_MEMORY_VMM);
        case Kind::vmm:
            return found == FABTOPO_MEMORY_VMM;
    }
    return false;
}

}  // namespace

void check_lookup(const Gpus& gpus, Kind kind) {
    const std::span<char> memory = gpus.allocate(gpus.last(), kind);
    const fabtopo_cxx::Topology topology;
    fabtopo_cxx::Buffer buffer(topology, memory.data() + 5, memory.size() - 5);
    fmt::print("it is {} memory\n", fabtopo_memory_name(buffer.kind));
    expect(is_found_as(gpus, kind, buffer.kind), "that kind is wrong");

    const bool on_host = buffer.kind == FABTOPO_MEMORY_PINNED;
    const fi_hmem_iface of_vendor = gpus.is_cuda() ? FI_HMEM_CUDA : FI_HMEM_ROCR;
    expect(buffer.iface == (on_host ? FI_HMEM_SYSTEM : of_vendor), "its interface is wrong");
    const auto* const owner =
        fabtopo_cxx::device(topology, gpus.runtime(), gpus.last()).accelerator;
    expect(on_host || (owner != nullptr && buffer.accelerator == owner), "its owner is wrong");

    if (kind != Kind::device && kind != Kind::vmm)
        return;  // the others can be part of a larger one
    const int status =
        fabtopo_lookup(topology.get(), memory.data(), memory.size() + 1, &buffer, nullptr);
    expect(status == -FI_EFAULT, "a range that runs past its end gives {}", status);
}

void check_copy(const Gpus& gpus, Kind kind) {
    const std::span<char> memory = gpus.allocate(gpus.last(), kind);
    const fabtopo_cxx::Topology topology;
    const std::string sent = "these bytes go to the device and back";
    std::string back(sent.size(), ' ');
    fabtopo_cxx::detail::check(fabtopo_copy(topology.get(), &memory[9], sent.data(), sent.size()));
    fabtopo_cxx::detail::check(fabtopo_copy(topology.get(), back.data(), &memory[9], sent.size()));
    expect(back == sent, "other bytes came back");
}

// The public API exports only while it registers with a NIC, which a machine may lack.
void check_export(const Gpus& gpus, Kind kind) {
    constexpr std::size_t start = 100;
    std::span<char> memory = gpus.allocate(gpus.last(), kind);
    // ROCm exports only a range within one piece.
    if (kind == Kind::vmm && !gpus.is_cuda()) memory = memory.last(vmm_piece);
    const Machine no_machine;
    const Runtimes runtimes = runtimes_of(no_machine);
    Runtime& runtime = runtimes.load(gpus.is_cuda() ? RuntimeKind::cuda : RuntimeKind::hip);
    if (runtime.can_export(gpus.last()) != true) throw Skipped("the driver exports no dma-buf");

    const std::size_t length = memory.size() - start;
    const Dmabuf dmabuf =
        runtime.export_dmabuf(reinterpret_cast<std::uintptr_t>(&memory[start]), length, false);
    const off_t size = lseek(dmabuf.file.get(), 0, SEEK_END);
    fmt::print("{} bytes are at offset {} of {}\n", length, dmabuf.offset, size);
    expect(dmabuf.offset % 4096 == start, "the offset is wrong");
    expect(std::cmp_greater_equal(size, dmabuf.offset + length), "the dma-buf is too short");
}

}  // namespace ft::hardware
