CORE_FILES += \
	topo/base/atomic_file.cpp topo/base/atomic_file.hpp \
	topo/base/descriptor.hpp \
	topo/model/health.hpp \
	topo/formats/anonymize.cpp topo/formats/anonymize.hpp \
	topo/formats/snapshot.cpp topo/formats/snapshot.hpp \
	topo/formats/snapshot_check.cpp topo/formats/snapshot_check.hpp \
	topo/formats/snapshot_keys.hpp \
	topo/discover/health.cpp topo/discover/health.hpp \
	topo/discover/pci_config.cpp topo/discover/pci_config.hpp \
	topo/discover/rdma_health.cpp topo/discover/rdma_health.hpp

# The unit tests build these too.
DOCTOR_CHECK_FILES = \
	tools/doctor/checks.cpp tools/doctor/checks.hpp \
	tools/doctor/exam.hpp \
	tools/doctor/link_checks.cpp \
	tools/doctor/memory_checks.cpp \
	tools/doctor/nic_checks.cpp \
	tools/doctor/plan_checks.cpp \
	tools/doctor/routing_checks.cpp

COMMAND_UNITS += tools/doctor/COMMAND.unity.cpp
COMMAND_FILES += $(DOCTOR_CHECK_FILES) \
	tools/doctor/capture.cpp \
	tools/doctor/doctor.cpp \
	tools/doctor/facts.cpp tools/doctor/facts.hpp \
	tools/doctor/loopback.cpp tools/doctor/loopback.hpp \
	tools/doctor/open_domain.cpp tools/doctor/open_domain.hpp \
	tools/doctor/probe.cpp tools/doctor/probe.hpp \
	tools/doctor/report.cpp tools/doctor/report.hpp \
	tools/doctor/time_limit.cpp tools/doctor/time_limit.hpp \
	tools/doctor/transfer.cpp tools/doctor/transfer.hpp \
	tools/doctor/worker.cpp tools/doctor/worker.hpp

dist_man_MANS += man/fabtopo-capture.1 man/fabtopo-doctor.1
dist_doc_DATA += docs/snapshot.md
EXTRA_DIST += test/doctor/snapshot-format-1.json

if HAVE_TESTS
UNIT_TEST_UNITS += test/doctor/UNIT_TEST.unity.cpp tools/doctor/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += $(DOCTOR_CHECK_FILES) \
	test/doctor/atomic_file_test.cpp \
	test/doctor/checks_test.cpp \
	test/doctor/commands_test.cpp \
	test/doctor/health_test.cpp \
	test/doctor/snapshot_test.cpp

# Preloaded into the command. -rpath makes Libtool build them as shared libraries.
check_LTLIBRARIES += test/fakes/libfaulty.la test/fakes/mover/libmover.la test/fakes/mlx5/libmlx5.la
test_fakes_libfaulty_la_SOURCES = test/fakes/faulty.cpp test/fakes/patched.hpp
test_fakes_libfaulty_la_LDFLAGS = -rpath /nowhere -avoid-version
test_fakes_mover_libmover_la_SOURCES = test/fakes/mover/mover.cpp test/fakes/patched.hpp
test_fakes_mover_libmover_la_LDFLAGS = -rpath /nowhere -avoid-version
test_fakes_mover_libmover_la_LIBADD = test/fakes/world/libfakeworld.la
test_fakes_mlx5_libmlx5_la_SOURCES = test/fakes/mlx5/mlx5.cpp
test_fakes_mlx5_libmlx5_la_LDFLAGS = -rpath /nowhere -version-info 1:0:0
endif
