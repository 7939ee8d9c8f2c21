UNIT_TEST_UNITS += test/core/compare/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/core/compare/connections_test.cpp \
	test/core/compare/diff_test.cpp \
	test/core/compare/fixture.hpp \
	test/core/compare/fleet_test.cpp
