ACLOCAL_AMFLAGS = -I m4

DEPENDENCY_CFLAGS = $(HWLOC_CFLAGS) $(LIBFABRIC_CFLAGS) $(IBVERBS_CFLAGS) $(PUGIXML_CFLAGS) \
	$(FMT_CFLAGS) $(JSON_CFLAGS) $(CLI11_CFLAGS)
AM_CPPFLAGS = -I$(srcdir) -I$(srcdir)/include $(DEPENDENCY_CFLAGS)
AM_CXXFLAGS = -std=c++20 $(ROUNDING) $(WARNINGS)
AM_CFLAGS = -std=c99 -pedantic $(WARNINGS)

dist_doc_DATA = CHANGELOG.md README.md
exampledir = $(docdir)/examples
EXTRA_DIST = dev .clang-format .clang-tidy

# The parts below add to these.
bin_PROGRAMS = fabtopo
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
dist_example_DATA =
dist_man_MANS =
pkginclude_HEADERS =
CLEANFILES =
TESTS =

# Each large target has its sources in NAME_FILES. Compilers spend most of their time on the same
# headers and templates again and again, so --enable-unity builds NAME_UNITS instead:
# FOLDER/NAME.unity.cpp includes those of NAME_FILES that are in FOLDER. The tests are always built so.
CORE_FILES =
CORE_UNITS =
DISCOVER_FILES =
DISCOVER_UNITS =
LIBRARY_FILES =
LIBRARY_UNITS =
COMMAND_FILES =
COMMAND_UNITS =
UNIT_TEST_FILES =
UNIT_TEST_UNITS =
API_TEST_FILES =
API_TEST_UNITS =

%.unity.cpp: Makefile
	@$(MKDIR_P) $(@D)
	@printf '#include "%s"\n' \
		$(foreach file,$(filter %.cpp,$($(*F)_FILES)),$(filter $(@D)/$(notdir $(file)),$(file))) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
.PRECIOUS: %.unity.cpp
CLEANFILES += */*.unity.cpp */*/*.unity.cpp */*/*/*.unity.cpp

# The code that the library, the command and the helper share. It links none of hwloc, libfabric
# and rdma-core.
noinst_LTLIBRARIES = libcore.la
CORE_LIBS = libcore.la $(PUGIXML_LIBS) $(FMT_LIBS) -ldl

# The code that calls those three, for the helper and the tests. It links only hwloc, and not through
# a LIBADD, from which Libtool would drop the run path of --with-hwloc=PATH.
noinst_LTLIBRARIES += libdiscover.la
DISCOVER_LIBS = libdiscover.la $(CORE_LIBS) $(HWLOC_LIBS)

lib_LTLIBRARIES = libfabtopo.la
libfabtopo_la_LIBADD = $(CORE_LIBS)
libfabtopo_la_LDFLAGS = -version-info 3:0:2 -no-undefined -Wl,--version-script=$(srcdir)/api/libfabtopo.map
EXTRA_libfabtopo_la_DEPENDENCIES = api/libfabtopo.map

fabtopo_SOURCES =
fabtopo_LDADD = $(CORE_LIBS)

if UNITY
nodist_libcore_la_SOURCES = $(CORE_UNITS)
nodist_libdiscover_la_SOURCES = $(DISCOVER_UNITS)
nodist_libfabtopo_la_SOURCES = $(LIBRARY_UNITS)
nodist_fabtopo_SOURCES = $(COMMAND_UNITS)
else
libcore_la_SOURCES = $(CORE_FILES)
libdiscover_la_SOURCES = $(DISCOVER_FILES)
libfabtopo_la_SOURCES = $(LIBRARY_FILES)
fabtopo_SOURCES += $(COMMAND_FILES)
endif

include include/Makefile.inc
include topo/base/Makefile.inc
include topo/model/Makefile.inc
include topo/formats/Makefile.inc
include topo/system/Makefile.inc
include topo/discover/Makefile.inc
include topo/load/Makefile.inc
include topo/plan/Makefile.inc
include topo/cluster/Makefile.inc
include hmem/Makefile.inc
include core/Makefile.inc
include core/compare/Makefile.inc
include core/doctor/Makefile.inc
include core/export/Makefile.inc
include core/launch/Makefile.inc
include core/survey/Makefile.inc
include core/transfer/Makefile.inc
include api/Makefile.inc
include prov/Makefile.inc
include python/Makefile.inc
include tools/Makefile.inc
include tools/helper/Makefile.inc
include tools/mpi/Makefile.inc
include docs/Makefile.inc
include man/Makefile.inc
include examples/Makefile.inc
include packaging/Makefile.inc
include test/Makefile.inc

.PHONY: lint-flags
lint-flags:
	@echo -I$(abs_builddir) -I$(abs_srcdir) -I$(abs_srcdir)/include $(DEPENDENCY_CFLAGS) \
		$(TEST_CPPFLAGS) $(patsubst -I%,-isystem%,$(MPI_CFLAGS))
