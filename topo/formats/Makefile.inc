CORE_UNITS += topo/formats/CORE.unity.cpp
CORE_FILES += \
	topo/formats/address_map.cpp topo/formats/address_map.hpp \
	topo/formats/anonymize.cpp topo/formats/anonymize.hpp \
	topo/formats/device_names.cpp topo/formats/device_names.hpp \
	topo/formats/helper_protocol.cpp topo/formats/helper_protocol.hpp \
	topo/formats/json_document.cpp topo/formats/json_document.hpp \
	topo/formats/kfd_properties.cpp topo/formats/kfd_properties.hpp \
	topo/formats/machine_bytes.cpp topo/formats/machine_bytes.hpp \
	topo/formats/nccl.cpp topo/formats/nccl.hpp \
	topo/formats/nccl_attributes.cpp topo/formats/nccl_attributes.hpp \
	topo/formats/nccl_links.cpp topo/formats/nccl_links.hpp \
	topo/formats/nccl_nets.cpp topo/formats/nccl_nets.hpp \
	topo/formats/other_files.cpp topo/formats/other_files.hpp \
	topo/formats/overlay.cpp topo/formats/overlay.hpp \
	topo/formats/smi_machine.cpp topo/formats/smi_machine.hpp \
	topo/formats/smi_matrix.cpp topo/formats/smi_matrix.hpp \
	topo/formats/snapshot.cpp topo/formats/snapshot.hpp \
	topo/formats/snapshot_check.cpp topo/formats/snapshot_check.hpp \
	topo/formats/snapshot_keys.hpp \
	topo/formats/snapshot_upgrade.cpp topo/formats/snapshot_upgrade.hpp \
	topo/formats/survey_file.cpp topo/formats/survey_file.hpp \
	topo/formats/survey_search.cpp topo/formats/survey_search.hpp \
	topo/formats/xml.cpp topo/formats/xml.hpp
