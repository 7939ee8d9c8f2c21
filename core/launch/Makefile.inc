CORE_UNITS += core/launch/CORE.unity.cpp
CORE_FILES += \
	core/launch/binding.cpp core/launch/binding.hpp \
	core/launch/cpus.cpp core/launch/cpus.hpp \
	core/launch/host_rank.cpp core/launch/host_rank.hpp \
	core/launch/launcher.cpp core/launch/launcher.hpp \
	core/launch/process.cpp core/launch/process.hpp
