// Says in sentences how the grouping rules applied to one accelerator.
#pragma once

#include <string>
#include <vector>

#include "core/topology.hpp"

namespace ft {

struct Explanation {
    std::vector<std::string> paragraphs{};
    std::vector<std::string> remarks{};  ///< By NIC: why it is, or is not, one of the rails.
};

Explanation explain(const Topology& topology, AcceleratorId id);

/// By NIC: why it is, or is not, one of the accelerator's rails.
std::vector<std::string> remarks_on_nics(const Topology& topology, AcceleratorId id);

}  // namespace ft
