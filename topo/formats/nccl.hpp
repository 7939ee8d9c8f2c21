#pragma once

#include <string_view>

#include <pugixml.hpp>

#include "topo/model/machine.hpp"

namespace ft {

/// Reads the <system> of NCCL or RCCL topology XML. `host` picks one of several.
Machine read_nccl(pugi::xml_node system, std::string_view host = {});

}  // namespace ft
