UNIT_TEST_UNITS += test/core/launch/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += test/core/launch/ranks_test.cpp
