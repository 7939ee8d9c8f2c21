UNIT_TEST_UNITS += test/formats/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/formats/address_map_test.cpp \
	test/formats/links_test.cpp \
	test/formats/members.hpp test/formats/members_test.cpp \
	test/formats/nccl_test.cpp \
	test/formats/other_files_test.cpp \
	test/formats/overlay_test.cpp \
	test/formats/paste_test.cpp \
	test/formats/smi_test.cpp \
	test/formats/snapshot_test.cpp \
	test/formats/survey_test.cpp

EXTRA_DIST += test/formats/snapshot-format-1.json test/formats/survey-format-1.jsonl
