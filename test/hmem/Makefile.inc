# Each test runs in a child process, which loads the fakes or the real libraries that it wants.
check_PROGRAMS += test/hmem_test
TESTS += test/hmem_test
HMEM_TEST_FILES = \
	test/hmem/diagnosis_test.cpp \
	test/hmem/engine_test.cpp \
	test/hmem/export_test.cpp \
	test/hmem/lifetime_test.cpp \
	test/hmem/lookup_test.cpp \
	test/hmem/ordinals_test.cpp \
	test/hmem/pool_test.cpp \
	test/hmem/real_test.cpp \
	test/hmem/register_bench.hpp \
	test/hmem/register_test.cpp \
	test/hmem/rig.cpp test/hmem/rig.hpp \
	test/hmem/transfer_test.cpp \
	test/hmem/visibility_test.cpp \
	test/hmem/ways_test.cpp
test_hmem_test_SOURCES = test/support/allocations.cpp
test_hmem_test_LDADD = libfabtopo.la $(FAKE_WORLD) $(TEST_LIBS)
nodist_test_hmem_test_SOURCES = test/hmem/HMEM_TEST.unity.cpp
EXTRA_DIST += $(HMEM_TEST_FILES)
