check_LTLIBRARIES += test/libsupport.la
SUPPORT_FILES = \
	test/support/drivers.cpp test/support/drivers.hpp \
	test/support/efa_server.cpp test/support/efa_server.hpp \
	test/support/export_fixtures.hpp \
	test/support/infos.cpp test/support/infos.hpp \
	test/support/on_loopback.hpp \
	test/support/pages.cpp test/support/pages.hpp \
	test/support/process.cpp test/support/process.hpp \
	test/support/property.hpp \
	test/support/routes.hpp \
	test/support/runtimes.cpp test/support/runtimes.hpp \
	test/support/scratch.cpp test/support/scratch.hpp \
	test/support/sys_tree.cpp test/support/sys_tree.hpp \
	test/support/test_machine.cpp test/support/test_machine.hpp
nodist_test_libsupport_la_SOURCES = test/support/SUPPORT.unity.cpp
EXTRA_DIST += $(SUPPORT_FILES)

# It replaces operator new, so only the programs that count allocations have it.
API_TEST_UNITS += test/support/API_TEST.unity.cpp
API_TEST_FILES += test/support/allocations.cpp test/support/allocations.hpp
