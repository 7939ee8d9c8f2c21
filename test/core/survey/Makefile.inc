UNIT_TEST_UNITS += test/core/survey/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/core/survey/command_test.cpp \
	test/core/survey/simulated_site.hpp \
	test/core/survey/verdict_test.cpp
