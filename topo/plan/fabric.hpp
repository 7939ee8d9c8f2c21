#pragma once

#include "topo/plan/plan.hpp"

namespace ft {

/// Fills the plan's fabric, its verdict on each NIC, and its warnings about the filters.
void choose_fabric(const Machine& machine, const Filters& filters, Plan& plan);

}  // namespace ft
