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

/// By accelerator: why the NIC is, or is not, one of its rails.
std::vector<std::string> remarks_on_nic(const Topology& topology, NicId nic);

/// What follows a NIC's rate that comes from a survey, as " (measured: 371)". Otherwise empty.
std::string survey_remark(const NicUse& use);

}  // namespace ft
