pkginclude_HEADERS += include/fabtopo/nixl.hpp
dist_doc_DATA += docs/nixl.md
dist_man_MANS += man/fi_fabtopo.7
EXTRA_DIST += prov/module.map test/guest test/prov/pingpong.sh

noinst_LTLIBRARIES += prov/liblayer.la
LAYER_FILES = \
	prov/core.cpp prov/core.hpp \
	prov/machine.cpp prov/machine.hpp \
	prov/module.cpp prov/module.hpp \
	prov/objects.cpp prov/objects.hpp \
	prov/patch.hpp \
	prov/registration.cpp prov/registration.hpp
if UNITY
nodist_prov_liblayer_la_SOURCES = prov/LAYER.unity.cpp
else
prov_liblayer_la_SOURCES = $(LAYER_FILES)
endif

# libfabric loads the files whose names end in fi.so. It unloads them at exit, while objects may
# still point into them.
fiprovider_LTLIBRARIES = prov/libfabtopo-fi.la prov/libfabtopo-hook-fi.la
MODULE_LINK_FLAGS = -module -avoid-version -no-undefined -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/prov/module.map
MODULE_LIBS = prov/liblayer.la libfabtopo.la $(LIBFABRIC_LIBS) -ldl

prov_libfabtopo_fi_la_SOURCES = prov/getinfo.cpp prov/getinfo.hpp prov/provider.cpp
prov_libfabtopo_fi_la_LDFLAGS = $(MODULE_LINK_FLAGS)
prov_libfabtopo_fi_la_LIBADD = $(MODULE_LIBS)

prov_libfabtopo_hook_fi_la_SOURCES = prov/hook/hook.cpp
prov_libfabtopo_hook_fi_la_LDFLAGS = $(MODULE_LINK_FLAGS)
prov_libfabtopo_hook_fi_la_LIBADD = $(MODULE_LIBS)

# Libtool fixes the folders when it links, and refuses to install a module elsewhere.
EXTRA_libfabtopo_la_DEPENDENCIES += config.status
EXTRA_prov_libfabtopo_fi_la_DEPENDENCIES = config.status prov/module.map
EXTRA_prov_libfabtopo_hook_fi_la_DEPENDENCIES = config.status prov/module.map

# Installing links the modules again, with the installed library. The variable keeps Automake from
# taking this line for the whole rule.
install_modules = install-fiproviderLTLIBRARIES
$(install_modules): install-libLTLIBRARIES

noinst_PROGRAMS += examples/stripe
dist_example_DATA += examples/stripe.c
examples_stripe_SOURCES = examples/stripe.c
examples_stripe_LDADD = libfabtopo.la $(LIBFABRIC_LIBS)
# Linked as C++, so that a sanitized library finds its runtime.
nodist_EXTRA_examples_stripe_SOURCES = link-as.cpp

if HAVE_TESTS
API_TEST_UNITS += test/nixl/API_TEST.unity.cpp
API_TEST_FILES += test/nixl/nixl_test.cpp

# It does not link the library, and runs on any libfabric that LD_LIBRARY_PATH leads to.
check_PROGRAMS += test/prov_test
TESTS += test/prov_test
PROV_TEST_FILES = \
	test/prov/layered.cpp test/prov/layered.hpp \
	test/prov/objects_test.cpp \
	test/prov/order_test.cpp \
	test/prov/program.cpp test/prov/program.hpp \
	test/prov/registration_test.cpp \
	test/prov/stock_test.cpp \
	test/prov/stripe_test.cpp
test_prov_test_LDADD = $(TEST_LIBS) $(FAKE_WORLD) -ldl
if UNITY
nodist_test_prov_test_SOURCES = test/prov/PROV_TEST.unity.cpp
else
test_prov_test_SOURCES = $(PROV_TEST_FILES)
endif

check_PROGRAMS += test/prov/stripe_with_hmem
test_prov_stripe_with_hmem_SOURCES = examples/stripe.c test/prov/hmem/tcp_with_hmem.cpp
test_prov_stripe_with_hmem_LDFLAGS = -Wl,--wrap=fi_getinfo,--wrap=fi_fabric
test_prov_stripe_with_hmem_LDADD = libfabtopo.la $(FAKE_WORLD) $(LIBFABRIC_LIBS)
endif
