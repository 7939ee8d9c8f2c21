UNIT_TEST_UNITS += test/core/export/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/core/export/consumers_test.cpp \
	test/core/export/gres_test.cpp \
	test/core/export/launch_test.cpp \
	test/core/export/mpi_test.cpp \
	test/core/export/nccl_file_test.cpp \
	test/core/export/nesting_test.cpp \
	test/core/export/presets_test.cpp \
	test/core/export/recipes_test.cpp \
	test/core/export/serving_test.cpp \
	test/core/export/variables_test.cpp
