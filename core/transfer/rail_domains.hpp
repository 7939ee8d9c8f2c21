// The caller's libfabric domains and the NICs that they are on.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "core/topology.hpp"
#include "hmem/registration.hpp"
#include "topo/model/provider.hpp"

namespace ft {

/// One of the caller's domains.
struct RailDomain {
    Target target;
    std::size_t index = 0;       ///< Its place in the caller's array.
    std::optional<NicId> nic{};  ///< Nothing for a domain such as shm's.
};

/// The caller's array of domains.
struct DomainList {
    std::size_t count = 0;
    std::function<std::optional<Target>(std::size_t)> at;  ///< Nothing for one that is not open.
};

/// A domain with the NIC that it opens. Of a device's ports, a usable one wins.
RailDomain sole_domain(const Topology& topology, const Target& target);

/// The first of the domains that is on the rail. Throws an Error (ENODEV) if none is.
RailDomain domain_on_rail(const Topology& topology, NicId rail, const DomainList& domains);

/// The domain as a Registrar takes it for that range: `pcie_mapping` counts only where it gains.
Target target_for(const Topology& topology, const Range& range, const RailDomain& domain);

/// The variable to set before an endpoint on that NIC is enabled, where the provider ignores the
/// domain's name. Otherwise both members are null. Throws an Error if the value cannot be told.
VariableValue endpoint_selector(const Topology& topology, NicId id);

}  // namespace ft
