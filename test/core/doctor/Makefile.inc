UNIT_TEST_UNITS += test/core/doctor/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/core/doctor/checks_test.cpp \
	test/core/doctor/data_path_test.cpp \
	test/core/doctor/doctor_test.cpp \
	test/core/doctor/fixture.hpp \
	test/core/doctor/gate_test.cpp \
	test/core/doctor/report_test.cpp
