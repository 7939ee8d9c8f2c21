# Built only by `./dev bench`, and optimised, unlike the tests.
EXTRA_PROGRAMS += test/bench/bench test/bench/starter
test/bench/%.o test/support/allocations.o: TEST_OPTIMISATION =

test_bench_bench_SOURCES = \
	test/bench/cluster.cpp \
	test/bench/planning.cpp \
	test/bench/ratio.hpp \
	test/bench/startup.cpp \
	test/support/allocations.cpp
test_bench_bench_LDADD = -lbenchmark_main -lbenchmark libfabtopo.la $(TEST_LIBS)

test_bench_starter_SOURCES = test/bench/starter.c
test_bench_starter_LDADD = libfabtopo.la $(HWLOC_LIBS) $(LIBFABRIC_LIBS)
