#include "topo/discover/rdma_health.hpp"

#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft {

std::vector<RdmaHealth> read_rdma_health(const Sysfs& sysfs,
                                         const std::vector<RdmaDevice>& sources) {
    std::vector<RdmaHealth> devices;
    for (const RdmaDevice& source : sources) {
        RdmaHealth& device =
            devices.emplace_back(RdmaHealth{.name = source.name,
                                            .device_node = source.verbs_node,
                                            .access = source.access,
                                            .unfit = !source.unfit.empty(),
                                            .data_direct = source.data_direct.present,
                                            .data_direct_function = source.data_direct.function});
        for (const RdmaPort& port : source.ports) {
            const std::string state =  // "5: LinkUp"
                read_attribute(sysfs.root() / "class/infiniband" / source.name / "ports" /
                               std::to_string(port.number) / "phys_state");
            device.ports.push_back(
                {port.number, std::string(trim(state.substr(state.find(':') + 1)))});
        }
    }
    return devices;
}

}  // namespace ft
