# The checks for real hardware. `./dev hardware` builds them in the portable build, which has no tests.
EXTRA_DIST += test/hardware/pack test/hardware/run test/hardware/tensors.py

HARDWARE_FILES = \
	test/hardware/check/checks.hpp \
	test/hardware/check/devices.cpp \
	test/hardware/check/gpu.cpp test/hardware/check/gpu.hpp \
	test/hardware/check/main.cpp \
	test/hardware/check/memory.cpp \
	test/hardware/check/transfer.cpp
nodist_test_hardware_check_check_SOURCES = test/hardware/check/HARDWARE.unity.cpp
test_hardware_check_check_LDADD = libfabtopo.la $(CORE_LIBS) $(LIBFABRIC_LIBS)
EXTRA_DIST += $(HARDWARE_FILES)
EXTRA_PROGRAMS += test/hardware/check/check
CLEANFILES += test/hardware/check/check

if HAVE_TESTS
EXTRA_test_hmem_test_DEPENDENCIES = test/hardware/check/check$(EXEEXT)

test_hardware_on_efa_server_SOURCES = test/hardware/on_efa_server.cpp
test_hardware_on_efa_server_LDADD = $(TEST_LIBS)
EXTRA_PROGRAMS += test/hardware/on_efa_server
CLEANFILES += test/hardware/on_efa_server
endif
