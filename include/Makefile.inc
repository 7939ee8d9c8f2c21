pkginclude_HEADERS += \
	include/fabtopo/cluster.h include/fabtopo/cluster.hpp \
	include/fabtopo/details.h \
	include/fabtopo/fabtopo.h include/fabtopo/fabtopo.hpp \
	include/fabtopo/links.h \
	include/fabtopo/memory.h include/fabtopo/memory.hpp \
	include/fabtopo/nixl.h include/fabtopo/nixl.hpp \
	include/fabtopo/pairing.h include/fabtopo/pairing.hpp \
	include/fabtopo/process.h \
	include/fabtopo/reports.h include/fabtopo/reports.hpp \
	include/fabtopo/stripe.h include/fabtopo/stripe.hpp \
	include/fabtopo/topology.h include/fabtopo/topology.hpp \
	include/fabtopo/transfer.h include/fabtopo/transfer.hpp
