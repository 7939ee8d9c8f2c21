CORE_UNITS += topo/base/CORE.unity.cpp
CORE_FILES += \
	topo/base/atomic_file.cpp topo/base/atomic_file.hpp \
	topo/base/cancellation.hpp \
	topo/base/descriptor.hpp \
	topo/base/error.hpp \
	topo/base/file.cpp topo/base/file.hpp \
	topo/base/fork.cpp topo/base/fork.hpp \
	topo/base/hash.hpp \
	topo/base/index_set.cpp topo/base/index_set.hpp \
	topo/base/lazy.hpp \
	topo/base/libfabric.cpp topo/base/libfabric.hpp \
	topo/base/library.cpp topo/base/library.hpp \
	topo/base/loaded_function.hpp \
	topo/base/log.cpp topo/base/log.hpp \
	topo/base/mr_abi.hpp \
	topo/base/packed.cpp topo/base/packed.hpp \
	topo/base/program.cpp topo/base/program.hpp \
	topo/base/settings.cpp topo/base/settings.hpp \
	topo/base/signal_handlers.cpp topo/base/signal_handlers.hpp \
	topo/base/text.cpp topo/base/text.hpp \
	topo/base/write_signals.cpp topo/base/write_signals.hpp
