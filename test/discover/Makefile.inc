UNIT_TEST_UNITS += test/discover/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/discover/health_test.cpp \
	test/discover/hwloc_gaps_test.cpp \
	test/discover/hwloc_xml_test.cpp \
	test/discover/live_test.cpp \
	test/discover/neighbours_test.cpp \
	test/discover/sandbox_test.cpp

# Its own definitions of rdma-core's functions and of fi_getinfo take the place of the real ones.
check_PROGRAMS += test/scripted_test
TESTS += test/scripted_test
test_scripted_test_SOURCES = \
	test/discover/nics_test.cpp \
	test/fakes/scripted.cpp test/fakes/scripted.hpp
test_scripted_test_LDADD = $(TEST_LIBS)
# Discovery looks the newer functions up by name.
test_scripted_test_LDFLAGS = -Wl,--export-dynamic
