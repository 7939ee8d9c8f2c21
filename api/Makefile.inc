libcore_la_SOURCES += api/topology.cpp api/topology.hpp

lib_LTLIBRARIES = libfabtopo.la
libfabtopo_la_SOURCES = \
	api/devices.cpp \
	api/handle.cpp api/handle.hpp \
	api/open.cpp \
	api/rails.cpp \
	api/sized.hpp \
	api/status.cpp api/status.hpp
libfabtopo_la_LIBADD = libcore.la
libfabtopo_la_LDFLAGS = -version-info 1:0:0 -no-undefined -Wl,--version-script=$(srcdir)/api/libfabtopo.map
EXTRA_libfabtopo_la_DEPENDENCIES = api/libfabtopo.map
EXTRA_DIST += api/libfabtopo.map
