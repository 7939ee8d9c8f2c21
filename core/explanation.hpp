// Says in sentences how the grouping rules applied to one accelerator.
#pragma once

#include <string>
#include <vector>

#include "core/topology.hpp"
#include "topo/plan/split.hpp"

namespace ft {

struct Explanation {
    std::vector<std::string> paragraphs{};
    std::vector<std::string> remarks{};  ///< By NIC: why it is, or is not, one of the rails.
};

/// `split` is that accelerator's.
Explanation explain(const Topology& topology, AcceleratorId id, const Split& split);

}  // namespace ft
