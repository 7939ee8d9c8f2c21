#pragma once

#include <map>

#include <pugixml.hpp>

#include "topo/model/identity.hpp"
#include "topo/model/pci_address.hpp"

namespace ft {

struct HwlocFacts {
    unsigned major_version = 1;
    /// Functions in a PCI domain above 16 bits, which hwloc 2.x drops unless it was built for them.
    std::map<PciAddress, PciIdentity> wide_domain_functions;
    /// The lowest CPU of each object that has CPUs and is no memory. hwloc wants siblings in this
    /// order.
    std::map<pugi::xml_node, unsigned> first_cpu;
    bool has_loose_matrix = false;  ///< One that names an object which the file lacks.
};

/// hwloc trusts its XML: on a file that contradicts itself it may abort, print, or allocate without
/// bound. This throws an Error that quotes the element instead.
HwlocFacts check_hwloc_xml(pugi::xml_node topology);

}  // namespace ft
