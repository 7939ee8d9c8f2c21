#pragma once

#include <map>
#include <string>

#include <pugixml.hpp>

#include "topo/model/identity.hpp"
#include "topo/model/pci_address.hpp"

namespace ft {

struct HwlocXml {
    std::string text;
    unsigned major_version = 1;
    /// Functions in a PCI domain above 16 bits, which hwloc 2.x drops unless it was built for them.
    std::map<PciAddress, PciIdentity> wide_domain_functions;
};

/// Writes the document out again in the narrow dialect of hwloc's built-in parser, so that a file
/// reads the same with and without hwloc's libxml2 plugin. Throws an Error for objects that hwloc
/// would crash on or misread.
HwlocXml prepare_hwloc_xml(pugi::xml_node topology);

}  // namespace ft
