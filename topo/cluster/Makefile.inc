CORE_UNITS += topo/cluster/CORE.unity.cpp
CORE_FILES += \
	topo/cluster/agreement.cpp topo/cluster/agreement.hpp \
	topo/cluster/candidates.cpp topo/cluster/candidates.hpp \
	topo/cluster/cluster.cpp topo/cluster/cluster.hpp \
	topo/cluster/exchange.cpp topo/cluster/exchange.hpp \
	topo/cluster/groups.cpp topo/cluster/groups.hpp \
	topo/cluster/listing.cpp \
	topo/cluster/oddities.cpp topo/cluster/oddities.hpp \
	topo/cluster/pairing.cpp topo/cluster/pairing.hpp \
	topo/cluster/pool.cpp topo/cluster/pool.hpp \
	topo/cluster/rank_table.cpp topo/cluster/rank_table.hpp \
	topo/cluster/reader.cpp topo/cluster/reader.hpp \
	topo/cluster/record.cpp topo/cluster/record.hpp \
	topo/cluster/record_parser.cpp \
	topo/cluster/report.hpp \
	topo/cluster/summary.cpp
