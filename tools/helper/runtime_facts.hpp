// The health facts that only a started compute runtime or an open libfabric domain can tell.
#pragma once

#include <map>

#include "core/topology.hpp"
#include "hmem/runtimes.hpp"

namespace ft::helper {

/// Whether this build of libfabric can register the memory of that vendor's accelerators.
bool libfabric_takes(const Topology& topology, Vendor vendor);

/// Whether each accelerator can export its memory as a dma-buf, where its runtime says so.
std::map<PciAddress, bool> dmabuf_exports(const Runtimes& runtimes, Vendor vendor);

}  // namespace ft::helper
