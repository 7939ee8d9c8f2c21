CORE_UNITS += topo/model/CORE.unity.cpp
CORE_FILES += \
	topo/model/bandwidth.cpp topo/model/bandwidth.hpp \
	topo/model/builder.cpp topo/model/builder.hpp \
	topo/model/cures.hpp \
	topo/model/data_direct.cpp topo/model/data_direct.hpp \
	topo/model/health.hpp \
	topo/model/identity.cpp topo/model/identity.hpp \
	topo/model/integrated.cpp topo/model/integrated.hpp \
	topo/model/interconnect.cpp topo/model/interconnect.hpp \
	topo/model/link_rates.cpp topo/model/link_rates.hpp \
	topo/model/machine.cpp topo/model/machine.hpp \
	topo/model/names.cpp topo/model/names.hpp \
	topo/model/network.hpp \
	topo/model/nic.cpp topo/model/nic.hpp \
	topo/model/partitions.cpp topo/model/partitions.hpp \
	topo/model/path.cpp topo/model/path.hpp \
	topo/model/pci_address.cpp topo/model/pci_address.hpp \
	topo/model/pcie_link.cpp topo/model/pcie_link.hpp \
	topo/model/peer_memory.hpp \
	topo/model/provider.cpp topo/model/provider.hpp \
	topo/model/registration_table.hpp \
	topo/model/route.cpp topo/model/route.hpp \
	topo/model/subnet_management.cpp topo/model/subnet_management.hpp \
	topo/model/survey.hpp \
	topo/model/tree.cpp topo/model/tree.hpp \
	topo/model/vendor.hpp \
	topo/model/wiring.cpp topo/model/wiring.hpp
