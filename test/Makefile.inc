TEST_CPPFLAGS = $(GTEST_CFLAGS) -DSOURCE_DIR=\"$(abs_srcdir)\" -DBUILD_DIR=\"$(abs_builddir)\" \
	-DCUDA_HOME=\"$(CUDA_HOME)\"
EXTRA_DIST += test/abi/check test/abi/libfabtopo.abi \
	test/data test/golden test/installed.sh

installcheck-local:
	CC='$(CC)' CXX='$(CXX)' $(SHELL) $(srcdir)/test/installed.sh '$(bindir)' '$(libdir)' '$(srcdir)' \
		'$(fiproviderdir)' $(HWLOC_LIBS) $(LIBFABRIC_LIBS) $(LIBFABRIC_CFLAGS)

if HAVE_TESTS
check_PROGRAMS += test/unit_test test/scripted_test test/api_test
TESTS += test/unit_test test/scripted_test test/api_test
# Debian's libfabric loads a library that would catch crashes and leave files behind. The cache
# cannot see the fakes' hardware change, and its own tests turn it on.
AM_TESTS_ENVIRONMENT = export IPATH_NO_BACKTRACE=1 FABTOPO_CACHE=off;
# Up to GCC 13, the leak check misreads the size of a loaded library's thread-local block, and crashes.
AM_TESTS_ENVIRONMENT += export ASAN_OPTIONS="intercept_tls_get_addr=0:$$ASAN_OPTIONS";
# Stock programs, such as fi_info, must load the libraries that --with-NAME=PATH chose.
AM_TESTS_ENVIRONMENT += $(patsubst -L%,export LD_LIBRARY_PATH="%$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}";,\
	$(filter -L%,$(HWLOC_LIBS) $(LIBFABRIC_LIBS)))

TEST_OPTIMISATION = -O0 -g1
# Optimising GoogleTest's templates takes far longer than running them, and -O0 must come last.
test/%.o test/%.lo: CXXFLAGS += $(TEST_OPTIMISATION)
test/%.o test/%.lo: WARNINGS = -Wall -Wextra
test/%.o test/%.lo: AM_CPPFLAGS += $(TEST_CPPFLAGS)

check_LTLIBRARIES += test/libsupport.la
SUPPORT_FILES = \
	test/support/box.cpp test/support/box.hpp \
	test/support/drivers.cpp test/support/drivers.hpp \
	test/support/infos.cpp test/support/infos.hpp \
	test/support/process.cpp test/support/process.hpp \
	test/support/property.hpp \
	test/support/runtimes.cpp test/support/runtimes.hpp \
	test/support/scratch.cpp test/support/scratch.hpp \
	test/support/sys_tree.cpp test/support/sys_tree.hpp
TEST_LIBS = test/libsupport.la $(CORE_LIBS) $(GTEST_LIBS) -lrapidcheck

include test/bench/Makefile.inc
include test/fakes/Makefile.inc
include test/fuzz/Makefile.inc
include test/hmem/Makefile.inc

UNIT_TEST_UNITS += test/base/UNIT_TEST.unity.cpp test/discover/UNIT_TEST.unity.cpp \
	test/formats/UNIT_TEST.unity.cpp test/model/UNIT_TEST.unity.cpp test/plan/UNIT_TEST.unity.cpp \
	test/links/UNIT_TEST.unity.cpp test/tools/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/base/text_test.cpp \
	test/discover/cache_test.cpp \
	test/discover/fingerprint_test.cpp \
	test/discover/drivers_test.cpp \
	test/discover/hwloc_xml_test.cpp \
	test/discover/live_test.cpp \
	test/formats/nccl_test.cpp \
	test/formats/overlay_test.cpp \
	test/links/live_test.cpp \
	test/links/recorded_test.cpp \
	test/links/route_test.cpp \
	test/links/routes.hpp \
	test/model/identity_test.cpp \
	test/model/path_test.cpp \
	test/model/pci_address_test.cpp \
	test/plan/fabric_test.cpp \
	test/plan/host_rails_test.cpp \
	test/plan/limits_test.cpp \
	test/plan/properties_test.cpp \
	test/plan/rails_test.cpp \
	test/tools/command_test.cpp
test_unit_test_LDADD = $(FAKE_WORLD) $(TEST_LIBS)

# Its own definitions of rdma-core's functions and of fi_getinfo take the place of the real ones.
test_scripted_test_SOURCES = \
	test/discover/nics_test.cpp \
	test/fakes/scripted.cpp test/fakes/scripted.hpp
test_scripted_test_LDADD = $(TEST_LIBS)

API_TEST_UNITS += test/api/API_TEST.unity.cpp test/support/API_TEST.unity.cpp
API_TEST_FILES += \
	test/api/open_test.cpp \
	test/api/query_test.cpp \
	test/support/allocations.cpp test/support/allocations.hpp
test_api_test_LDADD = libfabtopo.la $(TEST_LIBS)

if UNITY
nodist_test_libsupport_la_SOURCES = test/support/SUPPORT.unity.cpp
nodist_test_unit_test_SOURCES = $(UNIT_TEST_UNITS)
nodist_test_api_test_SOURCES = $(API_TEST_UNITS)
else
test_libsupport_la_SOURCES = $(SUPPORT_FILES)
test_unit_test_SOURCES = $(UNIT_TEST_FILES)
test_api_test_SOURCES = $(API_TEST_FILES)
endif
else
check-local:
	@echo 'SKIP: all tests, since configure found no GoogleTest or no RapidCheck'
endif
