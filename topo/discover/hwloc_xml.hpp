#pragma once

#include <string>

#include <pugixml.hpp>

#include "topo/discover/hwloc_check.hpp"

namespace ft {

/// Writes out what we need of a checked document, in the narrow dialect of hwloc's built-in parser,
/// so that a file reads the same with and without hwloc's libxml2 plugin.
std::string rewrite_hwloc_xml(pugi::xml_node topology, const HwlocFacts& facts);

}  // namespace ft
