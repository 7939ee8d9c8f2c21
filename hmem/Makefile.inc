CORE_UNITS += hmem/CORE.unity.cpp
CORE_FILES += \
	hmem/classify.cpp hmem/classify.hpp \
	hmem/cuda.cpp \
	hmem/cuda_abi.hpp \
	hmem/cuda_driver.hpp \
	hmem/cuda_vmm.cpp hmem/cuda_vmm.hpp \
	hmem/device_lists.cpp hmem/device_lists.hpp \
	hmem/device_memory.cpp hmem/device_memory.hpp \
	hmem/diagnosis.cpp hmem/diagnosis.hpp \
	hmem/endpoint_options.cpp hmem/endpoint_options.hpp \
	hmem/extent.hpp \
	hmem/hip.cpp \
	hmem/hip_abi.hpp \
	hmem/host_memory.cpp hmem/host_memory.hpp \
	hmem/host_pool.cpp hmem/host_pool.hpp \
	hmem/hsa.cpp hmem/hsa.hpp \
	hmem/hsa_abi.hpp \
	hmem/hsa_vmm.cpp hmem/hsa_vmm.hpp \
	hmem/kind.hpp \
	hmem/mr_attr.hpp \
	hmem/neuron.cpp \
	hmem/neuron_abi.hpp \
	hmem/ordinals.cpp hmem/ordinals.hpp \
	hmem/region.cpp hmem/region.hpp \
	hmem/registration.cpp hmem/registration.hpp \
	hmem/rocm_match.cpp hmem/rocm_match.hpp \
	hmem/runtime.cpp hmem/runtime.hpp \
	hmem/runtimes.cpp hmem/runtimes.hpp \
	hmem/visibility.cpp hmem/visibility.hpp \
	hmem/ways.cpp hmem/ways.hpp \
	hmem/ze.cpp \
	hmem/ze_abi.hpp
