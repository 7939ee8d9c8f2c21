// Looks through hwloc XML before hwloc loads it.
#pragma once

#include <map>
#include <optional>

#include <pugixml.hpp>

#include "topo/discover/wide_domains.hpp"

namespace ft {

/// What hwloc XML holds that hwloc's loaded tree no longer shows.
struct HwlocFacts {
    unsigned major_version = 1;
    WideDomains domains;
    /// The lowest CPU of each object that has CPUs and is no memory. hwloc wants siblings in this
    /// order.
    std::map<pugi::xml_node, unsigned> first_cpu;
    bool has_loose_matrix = false;  ///< One that names an object which the file lacks.
};

/// The PCI domain that an object's attribute starts with. Nothing for other attributes.
std::optional<std::uint32_t> pci_domain_in(pugi::xml_attribute attribute);

/// Throws an Error for a file that is past a size limit, on which hwloc would take very long or
/// allocate without bound. Whether the file makes sense is for hwloc to judge.
HwlocFacts survey_hwloc_xml(pugi::xml_node topology);

}  // namespace ft
