# These need nothing of the command, so the tests link them too.
EXPORT_WRITERS = \
	tools/export/differences.cpp tools/export/differences.hpp \
	tools/export/nccl_file.cpp tools/export/nccl_file.hpp \
	tools/export/picture.cpp tools/export/picture.hpp \
	tools/export/shell.cpp tools/export/shell.hpp \
	tools/export/variables.cpp tools/export/variables.hpp

COMMAND_UNITS += tools/export/COMMAND.unity.cpp
COMMAND_FILES += $(EXPORT_WRITERS) \
	tools/export/binding.cpp tools/export/binding.hpp \
	tools/export/diff.cpp \
	tools/export/draw.cpp \
	tools/export/export.cpp \
	tools/export/mooncake.cpp tools/export/mooncake.hpp \
	tools/export/run.cpp \
	tools/export/target.cpp tools/export/target.hpp

dist_man_MANS += man/fabtopo-diff.1 man/fabtopo-draw.1 man/fabtopo-export.1 man/fabtopo-run.1
dist_doc_DATA += docs/mixed.svg

if HAVE_TESTS
UNIT_TEST_UNITS += tools/export/UNIT_TEST.unity.cpp test/export/UNIT_TEST.unity.cpp
UNIT_TEST_FILES += $(EXPORT_WRITERS) \
	test/export/diff_test.cpp \
	test/export/draw_test.cpp \
	test/export/export_test.cpp \
	test/export/fixtures.hpp \
	test/export/nccl_file_test.cpp \
	test/export/run_test.cpp \
	test/export/variables_test.cpp
endif
