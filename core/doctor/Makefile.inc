CORE_UNITS += core/doctor/CORE.unity.cpp
CORE_FILES += \
	core/doctor/check_context.hpp \
	core/doctor/checks.cpp core/doctor/checks.hpp \
	core/doctor/diagnose.cpp core/doctor/diagnose.hpp \
	core/doctor/expectation.cpp core/doctor/expectation.hpp \
	core/doctor/fabric_checks.cpp \
	core/doctor/facts.cpp core/doctor/facts.hpp \
	core/doctor/inquiry.cpp core/doctor/inquiry.hpp \
	core/doctor/link_checks.cpp \
	core/doctor/memory_checks.cpp \
	core/doctor/metrics.cpp core/doctor/metrics.hpp \
	core/doctor/nic_checks.cpp \
	core/doctor/nic_roles.cpp core/doctor/nic_roles.hpp \
	core/doctor/pcie_routes.cpp core/doctor/pcie_routes.hpp \
	core/doctor/plan_checks.cpp \
	core/doctor/probe.cpp core/doctor/probe.hpp \
	core/doctor/report.cpp core/doctor/report.hpp \
	core/doctor/routing_checks.cpp
