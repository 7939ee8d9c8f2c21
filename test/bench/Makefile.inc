# Built only by `./dev bench`, and optimised, unlike the tests.
EXTRA_PROGRAMS += test/bench/bench test/bench/even_stripe test/bench/starter test/bench/tree \
	test/bench/tree_and_nics
EXTRA_test_bench_bench_DEPENDENCIES = examples/stripe test/bench/even_stripe test/bench/starter test/bench/tree \
	test/bench/tree_and_nics
test/bench/%.o test/support/allocations.o: TEST_OPTIMISATION =

BENCH_FILES = \
	test/bench/cluster.cpp \
	test/bench/commands.cpp \
	test/bench/fleet.cpp \
	test/bench/memory.cpp \
	test/bench/mpi.cpp \
	test/bench/planning.cpp \
	test/bench/ratio.hpp \
	test/bench/startup.cpp \
	test/bench/stripe_calls.cpp \
	test/bench/striping.cpp \
	test/bench/survey.cpp
nodist_test_bench_bench_SOURCES = test/bench/BENCH.unity.cpp
test_bench_bench_SOURCES = test/support/allocations.cpp
EXTRA_DIST += $(BENCH_FILES) test/bench/run
test_bench_bench_LDADD = -lbenchmark_main -lbenchmark libfabtopo.la $(TEST_LIBS)

test_bench_starter_SOURCES = test/bench/starter.c test/bench/baseline.h
test_bench_starter_LDADD = libfabtopo.la $(HWLOC_LIBS) $(LIBFABRIC_LIBS)

test_bench_tree_SOURCES = test/bench/tree.c
test_bench_tree_LDADD = $(HWLOC_LIBS)

test_bench_tree_and_nics_SOURCES = test/bench/tree_and_nics.c
test_bench_tree_and_nics_LDADD = $(HWLOC_LIBS) $(LIBFABRIC_LIBS)

test_bench_even_stripe_SOURCES = $(ENGINE_FILES) test/bench/even_stripe.c
test_bench_even_stripe_LDADD = libfabtopo.la $(LIBFABRIC_LIBS)
