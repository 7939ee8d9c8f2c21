CORE_FILES += \
	topo/base/atomic_file.cpp topo/base/atomic_file.hpp \
	topo/base/descriptor.hpp \
	topo/model/health.hpp \
	topo/formats/anonymize.cpp topo/formats/anonymize.hpp \
	topo/formats/snapshot.cpp topo/formats/snapshot.hpp \
	topo/formats/snapshot_check.cpp topo/formats/snapshot_check.hpp \
	topo/formats/snapshot_keys.hpp

EXTRA_DIST += test/doctor/snapshot-format-1.json

if HAVE_TESTS
UNIT_TEST_UNITS += test/doctor/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += \
	test/doctor/atomic_file_test.cpp \
	test/doctor/snapshot_test.cpp
endif
