CORE_UNITS += topo/base/CORE.unity.cpp topo/model/CORE.unity.cpp topo/formats/CORE.unity.cpp \
	topo/discover/CORE.unity.cpp topo/plan/CORE.unity.cpp
CORE_FILES += \
	topo/base/error.hpp \
	topo/base/file.cpp topo/base/file.hpp \
	topo/base/lazy.hpp \
	topo/base/library.cpp topo/base/library.hpp \
	topo/base/log.cpp topo/base/log.hpp \
	topo/base/settings.cpp topo/base/settings.hpp \
	topo/base/text.cpp topo/base/text.hpp \
	topo/discover/amd_links.cpp topo/discover/amd_links.hpp \
	topo/discover/bitmap.hpp \
	topo/discover/cache.cpp topo/discover/cache.hpp \
	topo/discover/discover.cpp topo/discover/discover.hpp \
	topo/discover/fabric_domains.cpp topo/discover/fabric_domains.hpp \
	topo/discover/fingerprint.cpp topo/discover/fingerprint.hpp \
	topo/discover/hwloc_check.cpp topo/discover/hwloc_check.hpp \
	topo/discover/hwloc_devices.cpp topo/discover/hwloc_devices.hpp \
	topo/discover/hwloc_links.cpp topo/discover/hwloc_links.hpp \
	topo/discover/hwloc_load.cpp topo/discover/hwloc_load.hpp \
	topo/discover/hwloc_tree.cpp topo/discover/hwloc_tree.hpp \
	topo/discover/hwloc_xml.cpp topo/discover/hwloc_xml.hpp \
	topo/discover/kfd.cpp topo/discover/kfd.hpp \
	topo/discover/live.cpp topo/discover/live.hpp \
	topo/discover/live_nics.cpp topo/discover/live_nics.hpp \
	topo/discover/nvidia_proc.cpp topo/discover/nvidia_proc.hpp \
	topo/discover/nvml.cpp topo/discover/nvml.hpp \
	topo/discover/nvml_abi.hpp \
	topo/discover/rdma.cpp topo/discover/rdma.hpp \
	topo/discover/subnets.cpp topo/discover/subnets.hpp \
	topo/discover/sysfs.cpp topo/discover/sysfs.hpp \
	topo/formats/kfd_properties.cpp topo/formats/kfd_properties.hpp \
	topo/formats/nccl.cpp topo/formats/nccl.hpp \
	topo/formats/nccl_attributes.cpp topo/formats/nccl_attributes.hpp \
	topo/formats/nccl_links.cpp topo/formats/nccl_links.hpp \
	topo/formats/overlay.cpp topo/formats/overlay.hpp \
	topo/formats/xml.cpp topo/formats/xml.hpp \
	topo/model/bandwidth.cpp topo/model/bandwidth.hpp \
	topo/model/builder.cpp topo/model/builder.hpp \
	topo/model/identity.cpp topo/model/identity.hpp \
	topo/model/interconnect.cpp topo/model/interconnect.hpp \
	topo/model/link_rates.cpp topo/model/link_rates.hpp \
	topo/model/machine.cpp topo/model/machine.hpp \
	topo/model/network.cpp topo/model/network.hpp \
	topo/model/nic.cpp topo/model/nic.hpp \
	topo/model/partitions.cpp topo/model/partitions.hpp \
	topo/model/path.cpp topo/model/path.hpp \
	topo/model/pci_address.cpp topo/model/pci_address.hpp \
	topo/model/peer_memory.hpp \
	topo/model/route.cpp topo/model/route.hpp \
	topo/model/tree.cpp topo/model/tree.hpp \
	topo/plan/deal.cpp topo/plan/deal.hpp \
	topo/plan/fabric.cpp topo/plan/fabric.hpp \
	topo/plan/filter.cpp topo/plan/filter.hpp \
	topo/plan/homes.hpp \
	topo/plan/host_rails.cpp topo/plan/host_rails.hpp \
	topo/plan/plan.cpp topo/plan/plan.hpp \
	topo/plan/rails.cpp topo/plan/rails.hpp
