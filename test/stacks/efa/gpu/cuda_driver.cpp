// What libfabric and fabtests call of libcuda.so.1 beyond the fake in test/fakes/vendor/cuda.cpp.
// If one symbol were missing, libfabric would leave CUDA out with only a warning.
#include <cuda.h>

#undef cuMemGetAddressRange

extern "C" {

CUresult cuGetErrorName(CUresult /*error*/, const char** name) {
    *name = "CUDA_ERROR_OF_THE_STAND_IN";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuDeviceCanAccessPeer(int* can, CUdevice /*device*/, CUdevice /*peer*/) {
    *can = 1;
    return CUDA_SUCCESS;
}

/// libfabric 2.1 looks it up by this name.
CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* size, CUdeviceptr pointer) {
    return cuMemGetAddressRange_v2(base, size, pointer);
}

}  // extern "C"
