UNIT_TEST_UNITS += test/load/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/load/cache_test.cpp \
	test/load/caller_test.cpp \
	test/load/fingerprint_test.cpp \
	test/load/helper_process_test.cpp

check_PROGRAMS += test/load/caller
test_load_caller_SOURCES = test/load/caller.cpp
test_load_caller_LDADD = libfabtopo.la -ldl -lpthread

check_LTLIBRARIES += test/load/libsets-handler-fi.la
test_load_libsets_handler_fi_la_SOURCES = test/load/sets_handler.c
test_load_libsets_handler_fi_la_LDFLAGS = -rpath /nowhere -module -avoid-version
