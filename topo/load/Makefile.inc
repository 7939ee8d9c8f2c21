CORE_UNITS += topo/load/CORE.unity.cpp
CORE_FILES += \
	topo/load/cache.cpp topo/load/cache.hpp \
	topo/load/fingerprint.cpp topo/load/fingerprint.hpp \
	topo/load/helper.cpp topo/load/helper.hpp \
	topo/load/helper_process.cpp topo/load/helper_process.hpp \
	topo/load/input.cpp topo/load/input.hpp \
	topo/load/live.cpp topo/load/live.hpp \
	topo/load/stored_survey.cpp topo/load/stored_survey.hpp
