#pragma once

#include <pugixml.hpp>

#include "topo/model/machine.hpp"

namespace ft {

/// Reads the <system> of NCCL or RCCL topology XML.
Machine read_nccl(pugi::xml_node system);

}  // namespace ft
