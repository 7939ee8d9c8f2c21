# These tests need the rig of test/hmem, so they are a part of its program.
nodist_test_hmem_test_SOURCES += test/caller/CALLER_TEST.unity.cpp
CALLER_TEST_FILES = \
	test/caller/api_version_test.cpp \
	test/caller/cancel_test.cpp \
	test/caller/fork_test.cpp \
	test/caller/public_calls.cpp test/caller/public_calls.hpp \
	test/caller/scene.cpp test/caller/scene.hpp
EXTRA_DIST += $(CALLER_TEST_FILES)
