pkginclude_HEADERS += include/fabtopo/cluster.h include/fabtopo/cluster.hpp
dist_man_MANS += man/fabtopo-cluster.1
dist_doc_DATA += docs/cluster.md

CORE_UNITS += topo/cluster/CORE.unity.cpp
CORE_FILES += \
	api/own_record.cpp api/own_record.hpp \
	topo/cluster/cluster.cpp topo/cluster/cluster.hpp \
	topo/cluster/exchange.cpp topo/cluster/exchange.hpp \
	topo/cluster/groups.cpp topo/cluster/groups.hpp \
	topo/cluster/listing.cpp \
	topo/cluster/oddities.cpp topo/cluster/oddities.hpp \
	topo/cluster/pairing.cpp topo/cluster/pairing.hpp \
	topo/cluster/pool.cpp topo/cluster/pool.hpp \
	topo/cluster/reader.cpp topo/cluster/reader.hpp \
	topo/cluster/record.cpp topo/cluster/record.hpp \
	topo/cluster/record_parser.cpp \
	topo/cluster/report.hpp \
	topo/cluster/roster.cpp topo/cluster/roster.hpp \
	topo/cluster/summary.cpp
LIBRARY_FILES += api/cluster_handle.hpp api/cluster_open.cpp api/cluster_queries.cpp
COMMAND_FILES += tools/cluster.cpp

if HAVE_MPI
bin_PROGRAMS += fabtopo-mpi
fabtopo_mpi_SOURCES = tools/mpi/main.cpp
fabtopo_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(patsubst -I%,-isystem%,$(MPI_CFLAGS))
fabtopo_mpi_LDADD = libfabtopo.la $(CORE_LIBS) $(MPI_LIBS)
endif

EXTRA_DIST += test/cluster/format-1.jsonl test/cluster/format-1.txt
UNIT_TEST_UNITS += test/cluster/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/cluster/cluster_test.cpp \
	test/cluster/command_test.cpp \
	test/cluster/exchange_test.cpp \
	test/cluster/mpi_test.cpp \
	test/cluster/oddities_test.cpp \
	test/cluster/pairing_test.cpp \
	test/cluster/records.hpp \
	test/cluster/records_test.cpp
API_TEST_UNITS += test/cluster/api/API_TEST.unity.cpp
API_TEST_FILES += test/cluster/api/cluster_test.cpp
