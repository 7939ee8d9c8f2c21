#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/network.hpp"
#include "topo/model/pci_address.hpp"
#include "topo/model/tree.hpp"

namespace ft {

/// A NIC's place in Machine::nics.
using NicId = std::uint32_t;

enum class PortState { unknown, up, down, initializing };

/// Reads enum ibv_port_state, which sysfs and hwloc also use.
PortState port_state_from_verbs(std::optional<unsigned> state) noexcept;

/// What stands behind an interface. Of NICs on one physical port, the earliest here is used.
enum class Backing {
    hardware,
    stacked,   ///< A bond, VLAN or software RDMA device on top of hardware.
    software,  ///< No hardware is known below it: a veth, a container bridge, a tunnel.
    loopback,
};

/// One provider's way to a NIC.
struct Offer {
    Provider provider;
    std::array<std::string, all_endpoints.size()> domains{};  ///< Empty where absent or unknown.

    std::string& domain(Endpoint endpoint) { return domains[static_cast<std::size_t>(endpoint)]; }
    [[nodiscard]] const std::string& domain(Endpoint endpoint) const {
        return domains[static_cast<std::size_t>(endpoint)];
    }
};

/// One port, under all the providers that reach it.
struct Nic {
    std::string name{};        ///< The RDMA device, else the interface. Empty if unknown.
    std::string netdev{};      ///< The port's IP interface. Empty if it has none.
    NodeId node = Tree::root;  ///< Its PCI function, or the smallest place known to hold it.
    std::optional<PciAddress> pci{};
    std::uint32_t port = 1;
    Network network = Network::ip;
    Backing backing = Backing::hardware;
    PortState state = PortState::unknown;
    std::optional<Bandwidth> line_rate{};
    std::string subnet{};         ///< On its RDMA network. Empty if unknown.
    std::string ip_subnet{};      ///< Of its interface. Empty if unknown.
    std::string physical_port{};  ///< Equal and not empty for NICs that are one port.
    std::string fault{};          ///< Why it cannot be opened on its own network. Empty if it can.
    std::vector<Offer> offers{};

    [[nodiscard]] const Offer* offer(Provider provider) const noexcept;
    /// Whether `provider` reaches it as a NIC of `over`. Any port with an interface is also on IP.
    [[nodiscard]] bool reachable(Network over, Provider provider) const noexcept;
};

/// Gives a recorded NIC the offers that a libfabric with every provider would make.
/// `device` is the name that its own network's providers use, where the recording has it.
void assume_offers(Nic& nic, const std::string& device);

}  // namespace ft
