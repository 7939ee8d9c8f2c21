UNIT_TEST_UNITS += test/tools/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/tools/command_test.cpp \
	test/tools/draw_test.cpp \
	test/tools/export_test.cpp \
	test/tools/json_output_test.cpp \
	test/tools/map_test.cpp \
	test/tools/pages_test.cpp \
	test/tools/run_test.cpp \
	test/tools/stored_survey_test.cpp
