#include "core/export/serving.hpp"

#include <map>

#include "core/export/hazards.hpp"
#include "hmem/visibility.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {

void require_rdma_rails(const Topology& topology, const char* user) {
    const auto& fabric = topology.plan.fabric;
    if (!fabric || fabric->network == Network::ip)
        throw Error(ENODEV, "{} takes RDMA devices, and the plan has none", user);
}

void require_verbs_rails(const Topology& topology, const char* user) {
    require_rdma_rails(topology, user);
    const NetworkRow& network = row_of(topology.plan.fabric.value().network);
    if (!network.has_verbs_devices) {
        throw Error(ENODEV, "{} looks for its NICs among the verbs devices, and {} has none", user,
                    network.title);
    }
}

void warn_of_reach(const Topology& topology, std::vector<std::string>& warnings) {
    warn_of_narrow_filter(topology, warnings);
    std::map<std::string, std::vector<NicId>> rails_by_subnet;
    for (const NicId id : topology.plan.usable_nics()) {
        const std::string& subnet = topology.plan.nics[id].subnet;
        if (!subnet.empty()) rails_by_subnet[subnet].push_back(id);
    }
    if (rails_by_subnet.size() < 2) return;
    constexpr std::size_t most_listed = 4;
    std::vector<std::string> listed;
    for (const auto& [subnet, rails] : rails_by_subnet) {
        if (listed.size() == most_listed) {
            listed.emplace_back("...");
            break;
        }
        listed.push_back(fmt::format("{} in {}", join(topology.labels(rails), " "), subnet));
    }
    warnings.push_back(fmt::format(
        "the rails are in {} subnets ({}), and Mooncake pairs any local NIC with any remote one; "
        "unless the subnets are routed to each other, "
        "set MC_ENABLE_DEST_DEVICE_AFFINITY=1 and pair the same GPUs of two hosts{}",
        rails_by_subnet.size(), join(listed, "; "),
        rails_by_subnet.size() == 2 ? ", or give up a subnet's rails with --exclude SUBNET" : ""));
}

void warn_of_amd_order(const Machine& machine, const char* numbers,
                       std::vector<std::string>& warnings) {
    if (machine.count_accelerators(Vendor::amd) < 2 || is_driver_known(machine, Vendor::amd))
        return;
    warnings.push_back(fmt::format(
        "the {} assume PCI order, since KFD's is unknown here; --overlay can supply it", numbers));
}

}  // namespace ft
