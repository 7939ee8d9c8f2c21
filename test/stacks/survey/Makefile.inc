# Built only by test/stacks/survey/run.
SURVEY_TEST_FILES = \
	test/stacks/survey/fixture.hpp \
	test/stacks/survey/many_hosts_test.cpp \
	test/stacks/survey/two_hosts_test.cpp
test_stacks_survey_survey_test_LDADD = $(TEST_LIBS)
nodist_test_stacks_survey_survey_test_SOURCES = test/stacks/survey/SURVEY_TEST.unity.cpp
EXTRA_DIST += $(SURVEY_TEST_FILES) test/stacks/survey/run test/stacks/survey/site
EXTRA_PROGRAMS += test/stacks/survey/survey_test
CLEANFILES += test/stacks/survey/survey_test
