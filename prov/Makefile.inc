EXTRA_DIST += prov/module.map

noinst_LTLIBRARIES += prov/liblayer.la
LAYER_FILES = \
	prov/core.cpp prov/core.hpp \
	prov/endpoints.cpp prov/endpoints.hpp \
	prov/machine.cpp prov/machine.hpp \
	prov/module.cpp prov/module.hpp \
	prov/objects.cpp prov/objects.hpp \
	prov/patch.hpp \
	prov/provider_abi.hpp \
	prov/region_cache.cpp prov/region_cache.hpp \
	prov/registration.cpp prov/registration.hpp
prov_liblayer_la_SOURCES = topo/base/fork.cpp topo/base/write_signals.cpp
if UNITY
nodist_prov_liblayer_la_SOURCES = prov/LAYER.unity.cpp
else
prov_liblayer_la_SOURCES += $(LAYER_FILES)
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
