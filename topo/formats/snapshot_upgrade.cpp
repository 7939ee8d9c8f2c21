#include "topo/formats/snapshot_upgrade.hpp"

#include <map>
#include <string_view>

#include "topo/model/subnet_management.hpp"

namespace ft {
namespace {

void take_from_health(Machine& machine, const Health& health) {
    std::map<std::string_view, const RdmaHealth*> devices;
    for (const RdmaHealth& device : health.rdma) devices.emplace(device.name, &device);
    const auto functions = machine.functions();
    for (Nic& nic : machine.nics) {
        const auto found = devices.find(nic.name);
        if (nic.network == Network::ip || found == devices.end() || !nic.verbs_node.empty())
            continue;
        const RdmaHealth& device = *found->second;
        nic.verbs_node = device.device_node;
        // opx and psm3 drive a device without its verbs node, and then it has no fault.
        nic.inaccessible = !device.device_node.empty() && device.access != NodeAccess::granted &&
                           !nic.fault.empty();
        if (device.data_direct_function && functions.contains(*device.data_direct_function))
            nic.data_direct = functions.at(*device.data_direct_function);
    }
}

}  // namespace

void upgrade_snapshot(Machine& machine) {
    if (machine.health) take_from_health(machine, *machine.health);
    for (Nic& nic : machine.nics) {
        if (nic.fault == nvswitch_manager_fault ||
            is_nvswitch_manager(machine.tree[nic.node].identity))
            nic.manages_nvswitch = true;
    }
    mark_subnet_management(machine);
}

}  // namespace ft
