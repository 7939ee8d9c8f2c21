CORE_UNITS += topo/system/CORE.unity.cpp
CORE_FILES += \
	topo/system/address_labels.cpp topo/system/address_labels.hpp \
	topo/system/amd_links.cpp topo/system/amd_links.hpp \
	topo/system/egress.cpp topo/system/egress.hpp \
	topo/system/fabric_domains.cpp topo/system/fabric_domains.hpp \
	topo/system/file_stamp.cpp topo/system/file_stamp.hpp \
	topo/system/kfd.cpp topo/system/kfd.hpp \
	topo/system/link_mark.cpp topo/system/link_mark.hpp \
	topo/system/link_watch.cpp topo/system/link_watch.hpp \
	topo/system/nvidia_nodes.cpp topo/system/nvidia_nodes.hpp \
	topo/system/nvidia_proc.cpp topo/system/nvidia_proc.hpp \
	topo/system/nvml.cpp topo/system/nvml.hpp \
	topo/system/nvml_abi.hpp \
	topo/system/pcie_links.cpp topo/system/pcie_links.hpp \
	topo/system/subnets.cpp topo/system/subnets.hpp \
	topo/system/sysfs.cpp topo/system/sysfs.hpp \
	topo/system/verbs_device.cpp topo/system/verbs_device.hpp
