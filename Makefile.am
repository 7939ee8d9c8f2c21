ACLOCAL_AMFLAGS = -I m4

DEPENDENCY_CFLAGS = $(HWLOC_CFLAGS) $(LIBFABRIC_CFLAGS) $(IBVERBS_CFLAGS) $(PUGIXML_CFLAGS) \
	$(FMT_CFLAGS) $(JSON_CFLAGS) $(CLI11_CFLAGS)
AM_CPPFLAGS = -I$(srcdir) -I$(srcdir)/include $(DEPENDENCY_CFLAGS)
AM_CXXFLAGS = -std=c++20 $(WARNINGS)
AM_CFLAGS = -std=c99 -pedantic $(WARNINGS)

pkginclude_HEADERS = include/fabtopo/fabtopo.h include/fabtopo/fabtopo.hpp
pkgconfig_DATA = fabtopo.pc
EXTRA_DIST = dev .clang-format .clang-tidy

# Everything but the C functions. The library, the command and the tests each link it.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = $(HWLOC_LIBS) $(LIBFABRIC_LIBS) $(IBVERBS_LIBS) $(PUGIXML_LIBS) $(FMT_LIBS)

include topo/Makefile.inc
include api/Makefile.inc
include tools/Makefile.inc
include man/Makefile.inc
include examples/Makefile.inc
include test/Makefile.inc

dist_doc_DATA = README.md docs/architecture.md docs/grouping.md

.PHONY: lint-flags
lint-flags:
	@echo -I$(abs_builddir) -I$(abs_srcdir) -I$(abs_srcdir)/include $(DEPENDENCY_CFLAGS) $(TEST_CPPFLAGS)
