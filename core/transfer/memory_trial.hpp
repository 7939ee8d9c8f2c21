#pragma once

#include "core/transfer/rail_domains.hpp"

namespace ft {

/// Tries some of the accelerator's memory of that kind on the domain. Throws an Error: EOPNOTSUPP
/// if it is refused, ENODATA if there is none to try.
Way try_accelerator_memory(const Topology& topology, const Runtimes& runtimes,
                           AcceleratorId accelerator, MemoryKind kind, const RailDomain& domain);

/// The same for ordinary memory, whose way it gives, and for VMM where that can be had.
Way try_accelerator_memory(const Topology& topology, const Runtimes& runtimes,
                           AcceleratorId accelerator, const RailDomain& domain);

}  // namespace ft
