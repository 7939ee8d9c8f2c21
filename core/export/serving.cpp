#include "core/export/serving.hpp"

#include <map>

#include "hmem/visibility.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {

void require_rdma_rails(const Topology& topology, const char* user) {
    const auto& fabric = topology.plan.fabric;
    if (!fabric || fabric->network == Network::ip)
        throw Error(ENODEV, "{} takes RDMA devices, and the plan has none", user);
}

void warn_of_subnets(const Topology& topology, std::vector<std::string>& warnings) {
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
        "unless the subnets are routed to each other, keep one with --include SUBNET",
        rails_by_subnet.size(), join(listed, "; ")));
}

void warn_of_amd_order(const Machine& machine, const char* numbers,
                       std::vector<std::string>& warnings) {
    if (machine.count_accelerators(Vendor::amd) < 2 || is_driver_known(machine, Vendor::amd))
        return;
    warnings.push_back(fmt::format(
        "the {} assume PCI order, since KFD's is unknown here; --overlay can supply it", numbers));
}

}  // namespace ft
