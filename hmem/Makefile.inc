CORE_UNITS += hmem/CORE.unity.cpp
CORE_FILES += \
	hmem/device_lists.cpp hmem/device_lists.hpp \
	hmem/kind.hpp \
	hmem/visibility.cpp hmem/visibility.hpp
