// The options of an endpoint that decide whether it can move device memory.
#pragma once

#include <cstdint>

#include "hmem/region.hpp"

namespace ft {

/// Asks an endpoint that is not yet enabled never to copy device memory through the host's. False
/// if the provider says that it must, since the NIC cannot reach that memory.
bool require_direct_access(fid_ep* endpoint);

/// Lets the target's endpoint move CUDA memory that refuses SYNC_MEMOPS, where the provider would
/// fail each transfer over that. Throws an Error with the cure if it cannot be done, unless
/// `access`, the region's rights, lets only peers use it.
void allow_unsynchronized_memory(const Target& target, std::uint64_t access);

}  // namespace ft
