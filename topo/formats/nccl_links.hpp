#pragma once

#include <vector>

#include <pugixml.hpp>

#include "topo/model/machine.hpp"

namespace ft::nccl {

/// The <nvlink> and <xgmi> elements inside `gpus`, which are the <gpu> elements of one host.
/// `machine` is that host. Throws an Error that quotes an element at fault.
Interconnect read_links(const std::vector<pugi::xml_node>& gpus, const Machine& machine);

}  // namespace ft::nccl
