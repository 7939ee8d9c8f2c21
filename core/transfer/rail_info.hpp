// From a NIC to the entry of fi_getinfo() that opens it, in the libfabric that the process has
// loaded.
#pragma once

#include <cstdint>
#include <memory>

#include "core/topology.hpp"
#include "topo/base/libfabric.hpp"

namespace ft {

using OwnedInfo = std::unique_ptr<fi_info, FreeInfos>;

/// `wanted`, or for 0 the first version with dma-bufs, but no newer than the running libfabric.
std::uint32_t usable_api_version(std::uint32_t wanted);

/// As fabtopo_getinfo(). Throws an Error.
OwnedInfo info_of_nic(const Topology& topology, NicId id, std::uint32_t version,
                      const fi_info* hints);

/// Whether an entry on that NIC's device has the address of another of the device's ports. verbs
/// gives all ports one domain name.
bool is_on_other_port(const Topology& topology, const fi_info& info, NicId id);

}  // namespace ft
