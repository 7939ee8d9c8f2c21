#include "topo/model/subnet_management.hpp"

#include <algorithm>
#include <map>

namespace ft {

void mark_subnet_management(Machine& machine) {
    using Ports = std::vector<Nic*>;
    std::map<PciAddress, std::map<std::string_view, Ports>> devices_at;
    for (Nic& nic : machine.nics) {
        if (nic.pci && nic.network == Network::infiniband && nic.backing == Backing::hardware &&
            !nic.name.empty())
            devices_at[*nic.pci][nic.name].push_back(&nic);
    }
    const auto rank = [](const auto& device) {
        return std::pair(device.second.front()->verbs_node.empty(), device.second.size());
    };
    for (const auto& [address, devices] : devices_at) {
        const auto& parent = *std::ranges::min_element(devices, {}, rank);
        for (const auto& device : devices) {
            if (!device.second.front()->verbs_node.empty() || rank(device) == rank(parent))
                continue;
            for (Nic* const port : device.second) {
                port->manages_subnet = true;
                port->provider_entries.clear();
                port->fault = "it is the subnet management device of " + std::string(parent.first) +
                              ", and carries no data";
            }
        }
    }
}

}  // namespace ft
