CORE_UNITS += core/compare/CORE.unity.cpp
CORE_FILES += \
	core/compare/comparison.cpp core/compare/comparison.hpp \
	core/compare/differences.cpp core/compare/differences.hpp \
	core/compare/fleet.cpp core/compare/fleet.hpp \
	core/compare/inventory.cpp core/compare/inventory.hpp
