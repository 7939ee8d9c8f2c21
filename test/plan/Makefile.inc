UNIT_TEST_UNITS += test/plan/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/plan/any_machine.hpp \
	test/plan/fabric_test.cpp \
	test/plan/findings_test.cpp \
	test/plan/flow_test.cpp \
	test/plan/host_rails_test.cpp \
	test/plan/integrated_test.cpp \
	test/plan/limits_test.cpp \
	test/plan/pins_test.cpp \
	test/plan/properties_test.cpp \
	test/plan/rail_sets_test.cpp \
	test/plan/rails_test.cpp \
	test/plan/roles_test.cpp \
	test/plan/surveyed_machine.hpp \
	test/plan/unweighted_test.cpp \
	test/plan/ways_test.cpp
