API_TEST_UNITS += test/api/API_TEST.unity.cpp
API_TEST_FILES += \
	test/api/cluster_test.cpp \
	test/api/details_test.cpp \
	test/api/growth_test.cpp \
	test/api/names_test.cpp \
	test/api/nixl_test.cpp \
	test/api/one_answer_test.cpp \
	test/api/open_test.cpp \
	test/api/pairing_test.cpp \
	test/api/query_test.cpp \
	test/api/reports_test.cpp \
	test/api/simulated_network.hpp \
	test/api/stripe_test.cpp
