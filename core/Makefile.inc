CORE_UNITS += core/CORE.unity.cpp
CORE_FILES += \
	core/details.cpp core/details.hpp \
	core/explanation.cpp core/explanation.hpp \
	core/json.cpp core/json.hpp \
	core/matrix.cpp core/matrix.hpp \
	core/nic_explanation.cpp core/nic_explanation.hpp \
	core/own_record.cpp core/own_record.hpp \
	core/rank_pair.cpp core/rank_pair.hpp \
	core/reports.cpp core/reports.hpp \
	core/runtimes.hpp \
	core/surveyed.cpp core/surveyed.hpp \
	core/topology.cpp core/topology.hpp \
	core/unweighted.cpp core/unweighted.hpp \
	core/wording.cpp core/wording.hpp
