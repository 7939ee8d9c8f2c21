LIBRARY_UNITS += api/LIBRARY.unity.cpp
LIBRARY_FILES += \
	api/buffer.cpp api/buffer.hpp \
	api/cluster_handle.hpp \
	api/cluster_open.cpp \
	api/cluster_queries.cpp \
	api/details.cpp api/details.hpp \
	api/devices.cpp \
	api/handle.cpp api/handle.hpp \
	api/links.cpp \
	api/nixl.cpp \
	api/open.cpp \
	api/ordinals.cpp \
	api/pairing.cpp api/pairing.hpp \
	api/rails.cpp \
	api/register.cpp \
	api/reports.cpp \
	api/sized.hpp \
	api/status.cpp api/status.hpp \
	api/stripe.cpp \
	api/this_process.cpp \
	api/transfer.cpp

EXTRA_DIST += api/libfabtopo.map
