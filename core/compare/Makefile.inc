CORE_UNITS += core/compare/CORE.unity.cpp
CORE_FILES += \
	core/compare/comparison.cpp core/compare/comparison.hpp \
	core/compare/connections.cpp core/compare/connections.hpp \
	core/compare/differences.cpp core/compare/differences.hpp \
	core/compare/fleet.cpp core/compare/fleet.hpp \
	core/compare/inventory.cpp core/compare/inventory.hpp \
	core/compare/models.cpp core/compare/models.hpp \
	core/compare/properties.cpp core/compare/properties.hpp \
	core/compare/summary.cpp core/compare/summary.hpp \
	core/compare/votes.hpp
