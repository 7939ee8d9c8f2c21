#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/discover/newer_verbs.hpp"
#include "topo/system/subnets.hpp"
#include "topo/system/sysfs.hpp"

namespace ft {

struct RdmaPort {
    std::uint32_t number = 1;
    PortState state = PortState::unknown;
    std::optional<Bandwidth> rate{};
    std::optional<Network> link_layer{};  ///< infiniband or roce
    std::vector<IpAddress> gids{};        ///< GID 0 first: the subnet prefix, then the port's GUID.
    std::optional<Bandwidth> effective_rate{};  ///< With all the links that it joins.
    std::vector<std::uint16_t> partition_keys{};
    std::optional<std::uint32_t> mtu_bytes{};  ///< The active one, of a port that is up.
};

struct RdmaDevice {
    std::string name;
    Hardware hardware{};
    std::string parent_netdev{};  ///< Of a software device.
    std::vector<RdmaPort> ports{};
    bool known_to_verbs = false;
    std::string open_failure{};               ///< Why rdma-core cannot open it. Empty if it can.
    std::string unfit{};                      ///< Why it carries no traffic of ours even so.
    std::string verbs_node{};                 ///< "uverbs0". Empty if the kernel has none for it.
    NodeAccess access = NodeAccess::missing;  ///< To that node.
    DataDirect data_direct{};
    bool partly_unread = false;  ///< Something failed that may work at the next try.
};

/// Every RDMA device. rdma-core leaves out those whose device node a container lacks, and
/// libfabric also those that are down, so the list and the facts of such devices come from sysfs.
/// Where rdma-core is not installed, that holds for all of them.
/// Throws an Error if rdma-core cannot list devices at all.
std::vector<RdmaDevice> find_rdma_devices(const Sysfs& sysfs);

}  // namespace ft
