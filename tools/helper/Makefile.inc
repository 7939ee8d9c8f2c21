EXTRA_DIST += tools/helper/module.map

noinst_LTLIBRARIES += tools/helper/libanswers.la
HELPER_FILES = \
	tools/helper/answers.cpp tools/helper/answers.hpp \
	tools/helper/buffers.cpp tools/helper/buffers.hpp \
	tools/helper/libfabric_loader.cpp tools/helper/libfabric_loader.hpp \
	tools/helper/open_domain.cpp tools/helper/open_domain.hpp \
	tools/helper/probe.cpp tools/helper/probe.hpp \
	tools/helper/rdm_endpoint.cpp tools/helper/rdm_endpoint.hpp \
	tools/helper/reader.cpp tools/helper/reader.hpp \
	tools/helper/runtime_facts.cpp tools/helper/runtime_facts.hpp \
	tools/helper/sockets.cpp tools/helper/sockets.hpp \
	tools/helper/survey_port.cpp tools/helper/survey_port.hpp \
	tools/helper/survey_steps.cpp tools/helper/survey_steps.hpp
if UNITY
nodist_tools_helper_libanswers_la_SOURCES = tools/helper/HELPER.unity.cpp
else
tools_helper_libanswers_la_SOURCES = $(HELPER_FILES)
endif

# The helper loads libfabric while it runs, and must find the one that configure found.
HELPER_LIBS = tools/helper/libanswers.la $(DISCOVER_LIBS)
HELPER_RUN_PATH = $(foreach folder,$(patsubst -L%,%,$(filter -L%,$(LIBFABRIC_LIBS))),-Xlinker -rpath -Xlinker $(folder))

helperexecdir = $(libdir)/fabtopo-helper
helperexec_PROGRAMS = fabtopo-helper/fabtopo-helper
fabtopo_helper_fabtopo_helper_SOURCES = tools/helper/main.cpp
fabtopo_helper_fabtopo_helper_LDFLAGS = $(HELPER_RUN_PATH)
fabtopo_helper_fabtopo_helper_LDADD = $(HELPER_LIBS)

helperexec_LTLIBRARIES = fabtopo-helper/in-process.la
fabtopo_helper_in_process_la_SOURCES = tools/helper/module.cpp
fabtopo_helper_in_process_la_LDFLAGS = -module -avoid-version -no-undefined $(HELPER_RUN_PATH) \
	-Wl,--version-script=$(srcdir)/tools/helper/module.map
fabtopo_helper_in_process_la_LIBADD = $(HELPER_LIBS)
EXTRA_fabtopo_helper_in_process_la_DEPENDENCIES = config.status tools/helper/module.map

# Code looks for the helper beside its own file, so in the build tree each folder with a program or
# a library gets a link to it.
HELPER_USERS = .libs/ $(foreach folder,$(sort $(dir $(check_PROGRAMS) $(EXTRA_PROGRAMS))),$(folder) $(folder).libs/)
fabtopo-helper/links.stamp: Makefile | $(helperexec_PROGRAMS) $(helperexec_LTLIBRARIES)
	$(AM_V_at)$(MKDIR_P) $(HELPER_USERS)
	$(AM_V_at)for folder in $(HELPER_USERS); do ln -sfnr fabtopo-helper $${folder}fabtopo-helper; done
	$(AM_V_at)ln -sf .libs/in-process.so fabtopo-helper/in-process.so
	$(AM_V_at)touch $@
CLEANFILES += fabtopo-helper/links.stamp fabtopo-helper/in-process.so $(addsuffix fabtopo-helper,$(HELPER_USERS))

# Whoever builds the command or the library alone gets the helper too.
EXTRA_fabtopo_DEPENDENCIES = fabtopo-helper/links.stamp
EXTRA_libfabtopo_la_DEPENDENCIES += fabtopo-helper/links.stamp
