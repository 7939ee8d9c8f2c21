DISCOVER_UNITS += topo/discover/DISCOVER.unity.cpp
DISCOVER_FILES += \
	topo/discover/bitmap.hpp \
	topo/discover/fabric_devices.cpp topo/discover/fabric_devices.hpp \
	topo/discover/health.cpp topo/discover/health.hpp \
	topo/discover/hwloc_devices.cpp topo/discover/hwloc_devices.hpp \
	topo/discover/hwloc_gaps.cpp topo/discover/hwloc_gaps.hpp \
	topo/discover/hwloc_links.cpp topo/discover/hwloc_links.hpp \
	topo/discover/hwloc_load.cpp topo/discover/hwloc_load.hpp \
	topo/discover/hwloc_survey.cpp topo/discover/hwloc_survey.hpp \
	topo/discover/hwloc_tree.cpp topo/discover/hwloc_tree.hpp \
	topo/discover/hwloc_xml.cpp topo/discover/hwloc_xml.hpp \
	topo/discover/infiniband_neighbour.cpp topo/discover/infiniband_neighbour.hpp \
	topo/discover/libfabric_conf.cpp topo/discover/libfabric_conf.hpp \
	topo/discover/live_machine.cpp topo/discover/live_machine.hpp \
	topo/discover/live_nics.cpp topo/discover/live_nics.hpp \
	topo/discover/lldp.cpp topo/discover/lldp.hpp \
	topo/discover/load_failure.hpp \
	topo/discover/neighbours.cpp topo/discover/neighbours.hpp \
	topo/discover/newer_verbs.cpp topo/discover/newer_verbs.hpp \
	topo/discover/nic_health.cpp topo/discover/nic_health.hpp \
	topo/discover/nic_members.cpp topo/discover/nic_members.hpp \
	topo/discover/pci_config.cpp topo/discover/pci_config.hpp \
	topo/discover/rdma.cpp topo/discover/rdma.hpp \
	topo/discover/rdma_health.cpp topo/discover/rdma_health.hpp \
	topo/discover/sysfs_devices.cpp topo/discover/sysfs_devices.hpp \
	topo/discover/verbs_library.cpp topo/discover/verbs_library.hpp \
	topo/discover/versions.cpp topo/discover/versions.hpp \
	topo/discover/vpd.cpp topo/discover/vpd.hpp \
	topo/discover/wide_domains.hpp
