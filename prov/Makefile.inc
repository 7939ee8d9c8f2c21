pkginclude_HEADERS += include/fabtopo/nixl.hpp
dist_doc_DATA += docs/nixl.md
EXTRA_DIST += test/guest

if HAVE_TESTS
API_TEST_UNITS += test/nixl/API_TEST.unity.cpp
API_TEST_FILES += test/nixl/nixl_test.cpp
endif
