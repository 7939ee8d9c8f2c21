#if __has_include(<cuda.h>)
#include <cuda.h>
#endif
#if __has_include(<nvml.h>)
#include <nvml.h>
#endif

#include "hmem/cuda_abi.hpp"
#include "test/abi/same_abi.hpp"
#include "topo/system/nvml_abi.hpp"

namespace ft::test {
namespace {

TEST(Abi, Cuda) {
#if __has_include(<cuda.h>)
    SAME_FUNCTION(cuda::init, cuInit);
    SAME_FUNCTION(cuda::driver_version, cuDriverGetVersion);
    SAME_FUNCTION(cuda::error_name, cuGetErrorName);
    SAME_FUNCTION(cuda::device_count, cuDeviceGetCount);
    SAME_FUNCTION(cuda::device_get, cuDeviceGet);
    SAME_FUNCTION(cuda::device_bus_id, cuDeviceGetPCIBusId);
    SAME_FUNCTION(cuda::device_name, cuDeviceGetName);
    SAME_FUNCTION(cuda::device_uuid, cuDeviceGetUuid_v2);
    SAME_FUNCTION(cuda::device_attribute, cuDeviceGetAttribute);
    SAME_FUNCTION(cuda::primary_retain, cuDevicePrimaryCtxRetain);
    SAME_FUNCTION(cuda::primary_release, cuDevicePrimaryCtxRelease);
    SAME_FUNCTION(cuda::context_push, cuCtxPushCurrent);
    SAME_FUNCTION(cuda::context_pop, cuCtxPopCurrent);
    SAME_FUNCTION(cuda::context_synchronize, cuCtxSynchronize);
    SAME_FUNCTION(cuda::pointer_attributes, cuPointerGetAttributes);
    SAME_FUNCTION(cuda::pointer_attribute, cuPointerGetAttribute);
    SAME_VALUE(cuda::pointer_is_rdma_capable, CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE);
    SAME_FUNCTION(cuda::address_range, cuMemGetAddressRange);
    SAME_FUNCTION(cuda::handle_retain, cuMemRetainAllocationHandle);
    SAME_FUNCTION(cuda::handle_release, cuMemRelease);
    SAME_FUNCTION(cuda::handle_properties, cuMemGetAllocationPropertiesFromHandle);
    SAME_FUNCTION(cuda::allocate, cuMemAlloc);
    SAME_FUNCTION(cuda::free, cuMemFree);
    SAME_FUNCTION(cuda::copy, cuMemcpy);
    SAME_VALUE(cuda::success, CUDA_SUCCESS);
    SAME_VALUE(cuda::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
    SAME_VALUE(cuda::stub_library, CUDA_ERROR_STUB_LIBRARY);
    SAME_VALUE(cuda::no_device, CUDA_ERROR_NO_DEVICE);
    SAME_VALUE(cuda::pointer_context, CU_POINTER_ATTRIBUTE_CONTEXT);
    SAME_VALUE(cuda::pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    SAME_VALUE(cuda::pointer_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
    SAME_VALUE(cuda::pointer_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    SAME_VALUE(cuda::pointer_range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
    SAME_VALUE(cuda::pointer_range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
    SAME_VALUE(cuda::memory_host, CU_MEMORYTYPE_HOST);
    SAME_VALUE(cuda::location_device, CU_MEM_LOCATION_TYPE_DEVICE);
    SAME_MEMBER(cuda::AllocationProperties, location_type, CUmemAllocationProp, location.type);
    SAME_MEMBER(cuda::AllocationProperties, location_id, CUmemAllocationProp, location.id);
    SAME_MEMBER(cuda::AllocationProperties, flags, CUmemAllocationProp, allocFlags);
    SAME_VALUE(offsetof(cuda::AllocationProperties, flags) + cuda::flag_rdma_capable,
               offsetof(CUmemAllocationProp, allocFlags.gpuDirectRDMACapable));
    SAME_VALUE(sizeof(cuda::AllocationProperties), sizeof(CUmemAllocationProp));
    SAME_MEMBER(cuda::AccessDescription, location_id, CUmemAccessDesc, location.id);
    SAME_MEMBER(cuda::AccessDescription, flags, CUmemAccessDesc, flags);
    SAME_FUNCTION(cuda::context_current, cuCtxGetCurrent);
    SAME_FUNCTION(cuda::pointer_set_attribute, cuPointerSetAttribute);
    SAME_FUNCTION(cuda::granularity, cuMemGetAllocationGranularity);
    SAME_FUNCTION(cuda::address_reserve, cuMemAddressReserve);
    SAME_FUNCTION(cuda::address_free, cuMemAddressFree);
    SAME_FUNCTION(cuda::handle_create, cuMemCreate);
    SAME_FUNCTION(cuda::map, cuMemMap);
    SAME_FUNCTION(cuda::unmap, cuMemUnmap);
    SAME_FUNCTION(cuda::set_access, cuMemSetAccess);
    SAME_VALUE(cuda::pointer_sync_memops, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    SAME_VALUE(cuda::pointer_buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    SAME_VALUE(cuda::allocation_pinned, CU_MEM_ALLOCATION_TYPE_PINNED);
    SAME_VALUE(cuda::granularity_minimum, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    SAME_VALUE(cuda::access_read_write, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    SAME_VALUE(cuda::attribute_vmm_rdma,
               CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED);
#if CUDA_VERSION >= 13020
    SAME_VALUE(cuda::location_invisible, CU_MEM_LOCATION_TYPE_INVISIBLE);
#endif
#if CUDA_VERSION >= 12080
    SAME_FUNCTION(cuda::export_range, cuMemGetHandleForAddressRange);
    SAME_VALUE(cuda::attribute_dmabuf, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED);
    SAME_VALUE(cuda::handle_dmabuf, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD);
    SAME_VALUE(cuda::mapping_pcie, CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE);
#endif
#else
    GTEST_SKIP() << "cuda.h is absent";
#endif
}

TEST(Abi, Nvml) {
#if __has_include(<nvml.h>)
    SAME_FUNCTION(nvml::init, nvmlInit);
    SAME_FUNCTION(nvml::shutdown, nvmlShutdown);
    SAME_FUNCTION(nvml::device_by_address, nvmlDeviceGetHandleByPciBusId);
    SAME_FUNCTION(nvml::capability, nvmlDeviceGetCudaComputeCapability);
    SAME_FUNCTION(nvml::fields, nvmlDeviceGetFieldValues);
    SAME_FUNCTION(nvml::link_state, nvmlDeviceGetNvLinkState);
    SAME_FUNCTION(nvml::link_remote, nvmlDeviceGetNvLinkRemotePciInfo);
    SAME_FUNCTION(nvml::link_remote_type, nvmlDeviceGetNvLinkRemoteDeviceType);
    SAME_FUNCTION(nvml::p2p_status, nvmlDeviceGetP2PStatus);
    SAME_FUNCTION(nvml::mig_slots, nvmlDeviceGetMaxMigDeviceCount);
    SAME_FUNCTION(nvml::mig_device, nvmlDeviceGetMigDeviceHandleByIndex);
    SAME_FUNCTION(nvml::uuid, nvmlDeviceGetUUID);
    SAME_VALUE(nvml::success, NVML_SUCCESS);
    SAME_VALUE(nvml::remote_switch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
    SAME_VALUE(nvml::p2p_read, NVML_P2P_CAPS_INDEX_READ);
    SAME_VALUE(nvml::p2p_ok, NVML_P2P_STATUS_OK);
    SAME_VALUE(nvml::p2p_unknown, NVML_P2P_STATUS_UNKNOWN);
    SAME_VALUE(nvml::field_common_speed, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
    SAME_VALUE(nvml::field_link_count, NVML_FI_DEV_NVLINK_LINK_COUNT);
    SAME_VALUE(nvml::value_unsigned_int, NVML_VALUE_TYPE_UNSIGNED_INT);
    SAME_VALUE(nvml::uuid_length, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
    SAME_MEMBER(nvml::PciInfo, bus_id, nvmlPciInfo_t, busId);
    SAME_MEMBER(nvml::FieldValue, scope, nvmlFieldValue_t, scopeId);
    SAME_MEMBER(nvml::FieldValue, type, nvmlFieldValue_t, valueType);
    SAME_MEMBER(nvml::FieldValue, result, nvmlFieldValue_t, nvmlReturn);
    SAME_MEMBER(nvml::FieldValue, value, nvmlFieldValue_t, value);
#ifdef nvmlGpuFabricInfo_v2
    SAME_VALUE(nvml::field_link_speed, NVML_FI_DEV_NVLINK_GET_SPEED);
    SAME_VALUE(nvml::field_link_state, NVML_FI_DEV_NVLINK_GET_STATE);
    SAME_VALUE(nvml::fabric_info_version, nvmlGpuFabricInfo_v2);
    SAME_VALUE(nvml::fabric_unsupported, NVML_GPU_FABRIC_STATE_NOT_SUPPORTED);
    SAME_VALUE(nvml::fabric_not_started, NVML_GPU_FABRIC_STATE_NOT_STARTED);
    SAME_VALUE(nvml::fabric_completed, NVML_GPU_FABRIC_STATE_COMPLETED);
    SAME_MEMBER(nvml::FabricInfo, cluster, nvmlGpuFabricInfo_v2_t, clusterUuid);
    SAME_MEMBER(nvml::FabricInfo, status, nvmlGpuFabricInfo_v2_t, status);
    SAME_MEMBER(nvml::FabricInfo, clique, nvmlGpuFabricInfo_v2_t, cliqueId);
    SAME_MEMBER(nvml::FabricInfo, state, nvmlGpuFabricInfo_v2_t, state);
    SAME_MEMBER(nvml::FabricInfo, health, nvmlGpuFabricInfo_v2_t, healthMask);
    // It takes any version of the struct, and is declared with the latest.
    SAME_FUNCTION((Symbol<int(void*, void*)>{nvml::fabric_info.name}), nvmlDeviceGetGpuFabricInfoV);
#endif
#ifdef NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_PARTITION_ASSIGNED
#define SAME_FIELD(ours, theirs)                                        \
    SAME_VALUE((ours).bits, NVML_GPU_FABRIC_HEALTH_MASK_WIDTH##theirs); \
    SAME_VALUE((ours).shift, NVML_GPU_FABRIC_HEALTH_MASK_SHIFT##theirs)
    SAME_FIELD(nvml::health_degraded_bandwidth, _DEGRADED_BW);
    SAME_FIELD(nvml::health_route_recovery, _ROUTE_RECOVERY);
    SAME_FIELD(nvml::health_route_unhealthy, _ROUTE_UNHEALTHY);
    SAME_FIELD(nvml::health_timeout_recovery, _ACCESS_TIMEOUT_RECOVERY);
    SAME_FIELD(nvml::health_configuration, _INCORRECT_CONFIGURATION);
    SAME_FIELD(nvml::health_partition_assigned, _PARTITION_ASSIGNED);
    SAME_VALUE(nvml::health_true, NVML_GPU_FABRIC_HEALTH_MASK_ROUTE_UNHEALTHY_TRUE);
    SAME_VALUE(nvml::health_false, NVML_GPU_FABRIC_HEALTH_MASK_PARTITION_ASSIGNED_FALSE);
    SAME_VALUE(nvml::health_first_misconfiguration,
               NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_INCORRECT_SYSGUID);
#endif
#else
    GTEST_SKIP() << "nvml.h is absent";
#endif
}

}  // namespace
}  // namespace ft::test
