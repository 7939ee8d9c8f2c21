# Built only by test/stacks/efa/prepare and run, since the stand-ins need conda-forge's headers.
EXTRA_DIST += test/stacks/efa/build-libfabric test/stacks/efa/fabtest-pair test/stacks/efa/prepare \
	test/stacks/efa/run
EFA_STACK_CPPFLAGS = -isystem $(abs_builddir)/conda/newest/include -isystem $(abs_builddir)/conda/sdk/include \
	$(addprefix -isystem ,$(wildcard $(abs_builddir)/conda/sdk/targets/*/include))
test/stacks/efa/nic/%.lo test/stacks/efa/gpu/%.lo: CPPFLAGS += $(EFA_STACK_CPPFLAGS)
test/stacks/efa/programs/mpi_exchange.o: CPPFLAGS += $(MPI_CFLAGS)

EFA_STAND_INS = \
	test/stacks/efa/gpu/libcuda.la \
	test/stacks/efa/gpu/libcudart.la \
	test/stacks/efa/gpu/libhsa-runtime64.la \
	test/stacks/efa/nic/libefa-stand-in.la
EXTRA_LTLIBRARIES += $(EFA_STAND_INS)

test_stacks_efa_nic_libefa_stand_in_la_SOURCES = \
	test/stacks/efa/nic/completions.cpp \
	test/stacks/efa/nic/devices.cpp \
	test/stacks/efa/nic/infiniband.cpp \
	test/stacks/efa/nic/nic.hpp \
	test/stacks/efa/nic/queue_pairs.cpp \
	test/stacks/efa/nic/regions.cpp \
	test/stacks/efa/nic/wire.cpp test/stacks/efa/nic/wire.hpp
test_stacks_efa_nic_libefa_stand_in_la_LDFLAGS = $(FAKE_LDFLAGS) -avoid-version
test_stacks_efa_nic_libefa_stand_in_la_LIBADD = $(FAKE_WORLD) -ldl

test_stacks_efa_gpu_libcuda_la_SOURCES = $(test_fakes_vendor_libcuda_la_SOURCES) \
	test/stacks/efa/gpu/cuda_driver.cpp
test_stacks_efa_gpu_libcuda_la_LDFLAGS = $(FAKE_LDFLAGS) -version-info 1
test_stacks_efa_gpu_libcuda_la_LIBADD = $(FAKE_WORLD)

test_stacks_efa_gpu_libcudart_la_SOURCES = test/stacks/efa/gpu/cuda_runtime.cpp \
	test/stacks/efa/gpu/sharing.hpp
test_stacks_efa_gpu_libcudart_la_LDFLAGS = $(FAKE_LDFLAGS) -avoid-version
test_stacks_efa_gpu_libcudart_la_LIBADD = test/stacks/efa/gpu/libcuda.la $(FAKE_WORLD)

test_stacks_efa_gpu_libhsa_runtime64_la_SOURCES = $(test_fakes_vendor_libhsa_runtime64_la_SOURCES) \
	test/stacks/efa/gpu/hsa.cpp
test_stacks_efa_gpu_libhsa_runtime64_la_LDFLAGS = $(FAKE_LDFLAGS) -version-info 1
test_stacks_efa_gpu_libhsa_runtime64_la_LIBADD = $(FAKE_WORLD)

EFA_STACK_TESTS = test/stacks/efa/efa_test test/stacks/efa/programs/exchange \
	test/stacks/efa/programs/repeat
test_stacks_efa_programs_exchange_SOURCES = test/stacks/efa/programs/exchange.cpp test/stacks/efa/programs/program.hpp
test_stacks_efa_programs_exchange_LDADD = libfabtopo.la $(FAKE_WORLD) $(LIBFABRIC_LIBS)
test_stacks_efa_programs_repeat_SOURCES = test/stacks/efa/programs/repeat.cpp
test_stacks_efa_programs_repeat_LDADD = libfabtopo.la $(FAKE_WORLD) $(LIBFABRIC_LIBS)

if HAVE_MPI
EFA_STACK_TESTS += test/stacks/efa/programs/mpi_exchange
test_stacks_efa_programs_mpi_exchange_SOURCES = test/stacks/efa/programs/mpi_exchange.c
test_stacks_efa_programs_mpi_exchange_LDADD = $(MPI_LIBS)
endif

EFA_TEST_FILES = \
	test/stacks/efa/fixture.hpp \
	test/stacks/efa/launch_test.cpp \
	test/stacks/efa/probe_test.cpp \
	test/stacks/efa/stock_test.cpp \
	test/stacks/efa/survey_test.cpp \
	test/stacks/efa/transfer_test.cpp \
	test/stacks/efa/verbs_test.cpp
test_stacks_efa_efa_test_LDADD = $(TEST_LIBS)
nodist_test_stacks_efa_efa_test_SOURCES = test/stacks/efa/EFA_TEST.unity.cpp
EXTRA_DIST += $(EFA_TEST_FILES)
EXTRA_PROGRAMS += $(EFA_STACK_TESTS)
CLEANFILES += $(EFA_STAND_INS) $(EFA_STACK_TESTS)

efa-stand-ins: $(EFA_STAND_INS)
efa-stack: all-am $(EFA_STAND_INS) $(EFA_STACK_TESTS)
efa-lint-flags:
	@echo $(EFA_STACK_CPPFLAGS)
