#pragma once

#include <array>
#include <cstddef>

#include "topo/base/library.hpp"

/// What we use of CUDA's driver API, declared here so that no SDK is needed. test/abi checks it
/// against cuda.h. A name without its _v2 would still resolve, to an older ABI.
namespace ft::cuda {

inline constexpr std::array sonames{"libcuda.so.1"};

using Result = int;
using Device = int;
using Context = void*;
using Pointer = unsigned long long;
using Handle = unsigned long long;

inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result stub_library = 34;
inline constexpr Result no_device = 100;

inline constexpr int pointer_context = 1;
inline constexpr int pointer_memory_type = 2;
inline constexpr int pointer_sync_memops = 6;
inline constexpr int pointer_buffer_id = 7;
inline constexpr int pointer_is_managed = 8;
inline constexpr int pointer_ordinal = 9;
inline constexpr int pointer_range_start = 11;
inline constexpr int pointer_range_size = 12;
inline constexpr int pointer_is_rdma_capable = 15;
inline constexpr unsigned memory_host = 1;
inline constexpr int location_device = 1;
inline constexpr int location_invisible = 5;
inline constexpr int allocation_pinned = 1;
inline constexpr int granularity_minimum = 0;
inline constexpr int access_read_write = 3;
inline constexpr int attribute_vmm_rdma = 110;
inline constexpr int attribute_dmabuf = 124;
inline constexpr int handle_dmabuf = 1;
inline constexpr unsigned long long mapping_pcie = 1;

struct Uuid {
    std::array<unsigned char, 16> bytes;
};

struct AllocationProperties {
    int type;
    int handle_types;
    int location_type;
    int location_id;
    void* win32_metadata;
    std::array<unsigned char, 8> flags;
};
inline constexpr std::size_t flag_rdma_capable = 1;  ///< Its place in `flags`.

struct AccessDescription {
    int location_type;
    int location_id;
    int flags;
};

inline constexpr Symbol<Result(unsigned)> init{"cuInit"};
inline constexpr Symbol<Result(int*)> driver_version{"cuDriverGetVersion"};
inline constexpr Symbol<Result(Result, const char**)> error_name{"cuGetErrorName"};
inline constexpr Symbol<Result(int*)> device_count{"cuDeviceGetCount"};
inline constexpr Symbol<Result(Device*, int)> device_get{"cuDeviceGet"};
inline constexpr Symbol<Result(char*, int, Device)> device_bus_id{"cuDeviceGetPCIBusId"};
inline constexpr Symbol<Result(char*, int, Device)> device_name{"cuDeviceGetName"};
inline constexpr Symbol<Result(Uuid*, Device)> device_uuid{"cuDeviceGetUuid_v2"};
inline constexpr Symbol<Result(int*, int, Device)> device_attribute{"cuDeviceGetAttribute"};
inline constexpr Symbol<Result(Context*, Device)> primary_retain{"cuDevicePrimaryCtxRetain"};
inline constexpr Symbol<Result(Device)> primary_release{"cuDevicePrimaryCtxRelease_v2"};
inline constexpr Symbol<Result(Context)> context_push{"cuCtxPushCurrent_v2"};
inline constexpr Symbol<Result(Context*)> context_pop{"cuCtxPopCurrent_v2"};
inline constexpr Symbol<Result(Context*)> context_current{"cuCtxGetCurrent"};
inline constexpr Symbol<Result()> context_synchronize{"cuCtxSynchronize"};
inline constexpr Symbol<Result(void*, int, Pointer)> pointer_attribute{"cuPointerGetAttribute"};
inline constexpr Symbol<Result(const void*, int, Pointer)> pointer_set_attribute{
    "cuPointerSetAttribute"};
inline constexpr Symbol<Result(unsigned, int*, void**, Pointer)> pointer_attributes{
    "cuPointerGetAttributes"};
inline constexpr Symbol<Result(Pointer*, std::size_t*, Pointer)> address_range{
    "cuMemGetAddressRange_v2"};
inline constexpr Symbol<Result(Handle*, void*)> handle_retain{"cuMemRetainAllocationHandle"};
inline constexpr Symbol<Result(Handle)> handle_release{"cuMemRelease"};
inline constexpr Symbol<Result(AllocationProperties*, Handle)> handle_properties{
    "cuMemGetAllocationPropertiesFromHandle"};
inline constexpr Symbol<Result(void*, Pointer, std::size_t, int, unsigned long long)> export_range{
    "cuMemGetHandleForAddressRange"};
inline constexpr Symbol<Result(Pointer*, std::size_t)> allocate{"cuMemAlloc_v2"};
inline constexpr Symbol<Result(Pointer)> free{"cuMemFree_v2"};
inline constexpr Symbol<Result(Pointer, Pointer, std::size_t)> copy{"cuMemcpy"};
inline constexpr Symbol<Result(std::size_t*, const AllocationProperties*, int)> granularity{
    "cuMemGetAllocationGranularity"};
inline constexpr Symbol<Result(Pointer*, std::size_t, std::size_t, Pointer, unsigned long long)>
    address_reserve{"cuMemAddressReserve"};
inline constexpr Symbol<Result(Pointer, std::size_t)> address_free{"cuMemAddressFree"};
inline constexpr Symbol<Result(Handle*, std::size_t, const AllocationProperties*,
                               unsigned long long)>
    handle_create{"cuMemCreate"};
inline constexpr Symbol<Result(Pointer, std::size_t, std::size_t, Handle, unsigned long long)> map{
    "cuMemMap"};
inline constexpr Symbol<Result(Pointer, std::size_t)> unmap{"cuMemUnmap"};
inline constexpr Symbol<Result(Pointer, std::size_t, const AccessDescription*, std::size_t)>
    set_access{"cuMemSetAccess"};

}  // namespace ft::cuda
