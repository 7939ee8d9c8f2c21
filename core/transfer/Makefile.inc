CORE_UNITS += core/transfer/CORE.unity.cpp
CORE_FILES += \
	core/transfer/backlog.hpp \
	core/transfer/backups.cpp core/transfer/backups.hpp \
	core/transfer/info_order.cpp core/transfer/info_order.hpp \
	core/transfer/lane.cpp core/transfer/lane.hpp \
	core/transfer/memory_trial.cpp core/transfer/memory_trial.hpp \
	core/transfer/nixl.cpp core/transfer/nixl.hpp \
	core/transfer/pace.hpp \
	core/transfer/nixl_providers.cpp core/transfer/nixl_providers.hpp \
	core/transfer/pool.cpp core/transfer/pool.hpp \
	core/transfer/pool_layout.cpp core/transfer/pool_layout.hpp \
	core/transfer/rail_domains.cpp core/transfer/rail_domains.hpp \
	core/transfer/rail_info.cpp core/transfer/rail_info.hpp \
	core/transfer/rail_owner.cpp core/transfer/rail_owner.hpp \
	core/transfer/rail_sets.cpp core/transfer/rail_sets.hpp \
	core/transfer/rail_watch.cpp core/transfer/rail_watch.hpp \
	core/transfer/region_table.cpp core/transfer/region_table.hpp \
	core/transfer/registration.cpp core/transfer/registration.hpp \
	core/transfer/stripe.cpp core/transfer/stripe.hpp \
	core/transfer/stripe_recovery.cpp \
	core/transfer/stripe_schedule.cpp
