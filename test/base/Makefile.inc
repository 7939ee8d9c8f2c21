UNIT_TEST_UNITS += test/base/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/base/atomic_file_test.cpp \
	test/base/fork_test.cpp \
	test/base/index_set_test.cpp \
	test/base/signal_handlers_test.cpp \
	test/base/text_test.cpp
