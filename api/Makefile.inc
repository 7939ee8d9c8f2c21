pkginclude_HEADERS += \
	include/fabtopo/fabtopo.h include/fabtopo/fabtopo.hpp \
	include/fabtopo/memory.h \
	include/fabtopo/process.h \
	include/fabtopo/topology.h include/fabtopo/topology.hpp
EXTRA_DIST += api/libfabtopo.map

CORE_UNITS += api/CORE.unity.cpp
CORE_FILES += \
	api/process.cpp api/process.hpp \
	api/topology.cpp api/topology.hpp

LIBRARY_UNITS += api/LIBRARY.unity.cpp
LIBRARY_FILES += \
	api/devices.cpp \
	api/handle.cpp api/handle.hpp \
	api/open.cpp \
	api/rails.cpp \
	api/sized.hpp \
	api/status.cpp api/status.hpp \
	api/this_process.cpp
