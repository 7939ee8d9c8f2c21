TEST_CPPFLAGS = $(GTEST_CFLAGS) -DSOURCE_DIR=\"$(abs_srcdir)\" -DBUILD_DIR=\"$(abs_builddir)\" \
	-DCUDA_HOME=\"$(CUDA_HOME)\"
EXTRA_DIST += test/data test/expected-skips test/golden test/guest test/installed.sh \
	test/stacks/expect.sh test/stacks/mpi test/stacks/neighbours test/stacks/slurm test/stacks/unpacked.sh \
	test/stages.sh test/summarize
EXTRA_LTLIBRARIES =

installcheck-local:
	CC='$(CC)' CXX='$(CXX)' $(SHELL) $(srcdir)/test/installed.sh '$(bindir)' '$(libdir)' '$(srcdir)' \
		'$(fiproviderdir)' $(HWLOC_LIBS) $(LIBFABRIC_LIBS) $(LIBFABRIC_CFLAGS)

include test/hardware/Makefile.inc

if HAVE_TESTS
check_PROGRAMS += test/unit_test test/api_test
TESTS += test/unit_test test/api_test
# Up to GCC 13, the leak check misreads the size of a loaded library's thread-local block, and crashes.
AM_TESTS_ENVIRONMENT = export ASAN_OPTIONS="intercept_tls_get_addr=0:$$ASAN_OPTIONS";
# Stock programs, such as fi_info, must load the libraries that --with-NAME=PATH chose.
AM_TESTS_ENVIRONMENT += $(patsubst -L%,export LD_LIBRARY_PATH="%$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}";,\
	$(filter -L%,$(HWLOC_LIBS) $(LIBFABRIC_LIBS)))

TEST_OPTIMISATION = -O0 -g1
# Optimising GoogleTest's templates takes far longer than running them, and -O0 must come last.
test/%.o test/%.lo: CXXFLAGS += $(TEST_OPTIMISATION)
test/%.o test/%.lo: WARNINGS = -Wall -Wextra
test/%.o test/%.lo: AM_CPPFLAGS += $(TEST_CPPFLAGS)

TEST_LIBS = test/libsupport.la $(DISCOVER_LIBS) $(LIBFABRIC_LIBS) $(GTEST_LIBS) -lrapidcheck
test_unit_test_LDADD = $(FAKE_WORLD) $(TEST_LIBS)
EXTRA_test_unit_test_DEPENDENCIES = fabtopo-helper/links.stamp
test_api_test_LDADD = libfabtopo.la $(TEST_LIBS)

include test/abi/Makefile.inc
include test/api/Makefile.inc
include test/base/Makefile.inc
include test/bench/Makefile.inc
include test/cluster/Makefile.inc
include test/core/compare/Makefile.inc
include test/core/doctor/Makefile.inc
include test/core/export/Makefile.inc
include test/core/launch/Makefile.inc
include test/core/survey/Makefile.inc
include test/discover/Makefile.inc
include test/fakes/Makefile.inc
include test/formats/Makefile.inc
include test/fuzz/Makefile.inc
include test/hmem/Makefile.inc
include test/caller/Makefile.inc
include test/load/Makefile.inc
include test/model/Makefile.inc
include test/plan/Makefile.inc
include test/prov/Makefile.inc
include test/stacks/efa/Makefile.inc
include test/stacks/rocm/Makefile.inc
include test/stacks/survey/Makefile.inc
include test/support/Makefile.inc
include test/system/Makefile.inc
include test/tools/Makefile.inc

nodist_test_unit_test_SOURCES = $(UNIT_TEST_UNITS)
nodist_test_api_test_SOURCES = $(API_TEST_UNITS)
EXTRA_DIST += $(UNIT_TEST_FILES) $(API_TEST_FILES)
else
check-local:
	@echo 'SKIP: all tests, since configure found no GoogleTest or no RapidCheck'
endif
