pkginclude_HEADERS += \
	include/fabtopo/fabtopo.h include/fabtopo/fabtopo.hpp \
	include/fabtopo/links.h \
	include/fabtopo/memory.h include/fabtopo/memory.hpp \
	include/fabtopo/process.h \
	include/fabtopo/topology.h include/fabtopo/topology.hpp
EXTRA_DIST += api/libfabtopo.map

CORE_UNITS += api/CORE.unity.cpp
CORE_FILES += \
	api/memory.hpp \
	api/process.cpp api/process.hpp \
	api/topology.cpp api/topology.hpp

LIBRARY_UNITS += api/LIBRARY.unity.cpp
LIBRARY_FILES += \
	api/buffer.cpp api/buffer.hpp \
	api/devices.cpp \
	api/handle.cpp api/handle.hpp \
	api/links.cpp \
	api/open.cpp \
	api/ordinals.cpp \
	api/rails.cpp \
	api/register.cpp \
	api/sized.hpp \
	api/status.cpp api/status.hpp \
	api/this_process.cpp
