CORE_UNITS += topo/plan/CORE.unity.cpp
CORE_FILES += \
	topo/plan/deal.cpp topo/plan/deal.hpp \
	topo/plan/fabric.cpp topo/plan/fabric.hpp \
	topo/plan/filter.cpp topo/plan/filter.hpp \
	topo/plan/findings.cpp topo/plan/findings.hpp \
	topo/plan/flow.cpp topo/plan/flow.hpp \
	topo/plan/host_rails.cpp topo/plan/host_rails.hpp \
	topo/plan/pins.cpp topo/plan/pins.hpp \
	topo/plan/plan.cpp topo/plan/plan.hpp \
	topo/plan/rails.cpp topo/plan/rails.hpp \
	topo/plan/reach.cpp topo/plan/reach.hpp \
	topo/plan/roles.cpp topo/plan/roles.hpp \
	topo/plan/speeds.cpp topo/plan/speeds.hpp \
	topo/plan/verdicts.cpp topo/plan/verdicts.hpp \
	topo/plan/ways.cpp topo/plan/ways.hpp
