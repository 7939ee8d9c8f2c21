// Says in sentences what part one NIC has in the plan.
#pragma once

#include <optional>
#include <string_view>

#include "core/explanation.hpp"
#include "core/topology.hpp"

namespace ft {

/// The NIC with that name, or nothing if it is an accelerator's, which wins where a NIC is built
/// into one. Throws an Error if it is neither.
std::optional<NicId> nic_to_explain(const Topology& topology, std::string_view name);

/// A NIC's parts of the machine's health facts. Each is null if it is unknown.
struct HealthOfNic {
    const NicHealth* port = nullptr;
    const PciHealth* function = nullptr;
};
HealthOfNic health_of_nic(const Machine& machine, const Nic& nic);

/// Its remarks are by accelerator: why the NIC is, or is not, one of that accelerator's rails.
Explanation explain_nic(const Topology& topology, NicId id);

/// What decided its role: "as the survey found".
const char* evidence_text(const NicUse& use);

}  // namespace ft
