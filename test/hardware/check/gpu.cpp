#include "test/hardware/check/gpu.hpp"

#include <array>
#include <cstdint>

#include "hmem/cuda_abi.hpp"
#include "hmem/hip_abi.hpp"
#include "topo/base/error.hpp"

namespace ft::hardware {
namespace {

/// CUDA and HIP give these numbers the same meaning.
constexpr int insufficient_driver = 35;
constexpr int not_supported = 801;
constexpr unsigned attach_global = 1;
constexpr int pinned_allocation = 1;
constexpr int read_and_write = 3;

Library load_runtime(fabtopo_runtime runtime) {
    try {
        return runtime == FABTOPO_RUNTIME_CUDA ? Library::load(cuda::sonames)
                                               : Library::load(hip::sonames);
    } catch (const Error& error) {
        throw Skipped(error.what());
    }
}

}  // namespace

Gpus::Gpus(fabtopo_runtime runtime) : runtime_(runtime), library_(load_runtime(runtime)) {}

void Gpus::require(int status, const char* name) {
    if (status == not_supported) throw Skipped(fmt::format("the device does not support {}", name));
    if (status != 0) throw std::runtime_error(fmt::format("{} gives {}", name, status));
}

int Gpus::count() const {
    int count = 0;
    int status = is_cuda() ? status_of("cuInit", 0U) : 0;
    if (status == 0)
        status = status_of(is_cuda() ? "cuDeviceGetCount" : "hipGetDeviceCount", &count);
    if (status == cuda::stub_library || status == insufficient_driver)
        throw Skipped("the runtime has no driver");
    if (status == cuda::no_device) return 0;
    require(status, "starting the runtime");
    return count;
}

int Gpus::last() const {
    if (count() == 0) throw Skipped("the runtime shows no device");
    return count() - 1;
}

std::string Gpus::bus_id(int ordinal) const {
    std::array<char, 64> text{};
    call("cuDeviceGetPCIBusId", "hipDeviceGetPCIBusId", text.data(), int{text.size() - 1}, ordinal);
    return text.data();
}

void Gpus::make_current(int ordinal) const {
    if (!is_cuda()) return call("", "hipSetDevice", ordinal);
    void* context = nullptr;
    call("cuDevicePrimaryCtxRetain", "", &context, ordinal);
    call("cuCtxPushCurrent_v2", "", context);
}

std::span<char> Gpus::allocate(int ordinal, Kind kind) const {
    constexpr std::size_t size = 3 * mebibyte;
    int version = 0;
    call("cuDriverGetVersion", "hipRuntimeGetVersion", &version);
    // HIP 5 has other structs for VMM, and crashes on a pool's allocation in the default stream.
    if (!is_cuda() && version < hip::version_6_0 && (kind == Kind::vmm || kind == Kind::pool))
        throw Skipped("this kind of memory needs HIP 6");
    make_current(ordinal);
    char* memory = nullptr;
    switch (kind) {
        case Kind::device:
            call("cuMemAlloc_v2", "hipMalloc", &memory, size);
            break;
        case Kind::pinned:
            call("cuMemHostAlloc", "hipHostMalloc", &memory, size, 0U);
            break;
        case Kind::managed:
            call("cuMemAllocManaged", "hipMallocManaged", &memory, size, attach_global);
            break;
        case Kind::pool:
            call("cuMemAllocAsync", "hipMallocAsync", &memory, size, static_cast<void*>(nullptr));
            call("cuCtxSynchronize", "hipDeviceSynchronize");
            break;
        case Kind::vmm:
            return map_pieces(ordinal);
    }
    return {memory, size};
}

/// The reservation has room for one more piece, as that of a segment that can still grow.
std::span<char> Gpus::map_pieces(int ordinal) const {
    constexpr std::size_t pieces = 3;
    char* base = nullptr;
    call("cuMemAddressReserve", "hipMemAddressReserve", &base, (pieces + 1) * vmm_piece,
         std::size_t{0}, static_cast<void*>(nullptr), 0ULL);
    cuda::AllocationProperties properties{pinned_allocation, 0,       cuda::location_device,
                                          ordinal,           nullptr, {}};
    unsigned char& is_for_rdma = properties.flags[1];
    is_for_rdma = is_cuda() ? 1 : 0;
    const std::array<int, 3> access{cuda::location_device, ordinal, read_and_write};
    for (char* piece = base; piece != base + pieces * vmm_piece; piece += vmm_piece) {
        std::uint64_t handle = 0;
        // A GPU without GPUDirect RDMA refuses the flag.
        if (is_for_rdma == 0 ||
            status_of("cuMemCreate", &handle, vmm_piece, &properties, 0ULL) != 0) {
            is_for_rdma = 0;
            call("cuMemCreate", "hipMemCreate", &handle, vmm_piece, &properties, 0ULL);
        }
        call("cuMemMap", "hipMemMap", piece, vmm_piece, std::size_t{0}, handle, 0ULL);
        call("cuMemSetAccess", "hipMemSetAccess", piece, vmm_piece, &access, std::size_t{1});
    }
    return {base, pieces * vmm_piece};
}

}  // namespace ft::hardware
