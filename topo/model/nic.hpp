#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/pci_address.hpp"
#include "topo/model/provider.hpp"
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

/// The domains under which one provider lists a NIC.
struct ProviderEntry {
    Provider provider;
    std::array<std::string, all_endpoints.size()> domains{};  ///< Empty where absent or unknown.

    std::string& domain(Endpoint endpoint) { return domains[static_cast<std::size_t>(endpoint)]; }
    [[nodiscard]] const std::string& domain(Endpoint endpoint) const {
        return domains[static_cast<std::size_t>(endpoint)];
    }
};

/// One of the links that a bond or a multi-plane port joins.
struct NicMember {
    std::string name{};        ///< Its interface. Empty if unknown.
    NodeId node = Tree::root;  ///< Its PCI function, or the root if that is unknown.
    PortState state = PortState::unknown;
    std::optional<Bandwidth> line_rate{};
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
    std::optional<Bandwidth> line_rate{};  ///< With members, the sum of those that carry traffic.
    std::string subnet{};                  ///< On its RDMA network. Empty if unknown.
    std::string ip_subnet{};               ///< Of its interface. Empty if unknown.
    std::string physical_port{};           ///< Equal and not empty for NICs that are one port.
    std::string fault{};  ///< Why it cannot be opened on its own network. Empty if it can.
    std::vector<ProviderEntry> provider_entries{};
    /// A second PCI function, through which the NIC reaches accelerators' memory (ConnectX-8).
    std::optional<NodeId> data_direct{};
    std::vector<NicMember> members{};      ///< Of a bond or a multi-plane port, where known.
    std::optional<Bandwidth> flow_rate{};  ///< What one flow gets, if it is less than line_rate.
    std::vector<std::uint16_t> partition_keys{};  ///< InfiniBand's, with the membership bit.
    std::string verbs_node{};                     ///< "uverbs3". Empty if none is known.
    bool inaccessible = false;      ///< This process lacks its device node, or may not open it.
    bool link_local = false;        ///< A RoCE port that has addresses, all of them link-local.
    bool ip_link_local = false;     ///< The same of its interface.
    bool manages_nvswitch = false;  ///< It leads to the host's NVSwitches, and to no other host.
    bool manages_subnet = false;    ///< A port of a multi-plane card's management device.

    /// Whether it is made for management alone, and so is never a rail.
    [[nodiscard]] bool is_for_management() const noexcept {
        return manages_nvswitch || manages_subnet;
    }
    /// Where an accelerator's data enters it. Host memory's data enters at `node`.
    [[nodiscard]] NodeId accelerator_side() const noexcept { return data_direct.value_or(node); }
    /// Whether all of its addresses on `over` are link-local.
    [[nodiscard]] bool is_link_local(Network over) const noexcept;
    /// Whether it is a limited member of all its partitions. Two such ports cannot talk.
    [[nodiscard]] bool is_limited_member() const noexcept;
    [[nodiscard]] const ProviderEntry* entry_of(Provider provider) const noexcept;
    /// Whether `provider` reaches it as a NIC of `over`. Any port with an interface is also on IP.
    [[nodiscard]] bool reachable(Network over, Provider provider) const noexcept;
};

/// Whether a subnet, as "169.254.0.0/16", is IPv4's link-local one or a part of it.
bool is_link_local_subnet(std::string_view subnet) noexcept;

/// Whether someone has chosen it, so that two NICs in it meet. A default says nothing.
bool is_configured_subnet(std::string_view subnet, Network network) noexcept;

/// Whether these are the ids of the ConnectX through which a host manages its NVSwitches.
bool is_nvswitch_manager(const PciIdentity& identity) noexcept;

/// The fault of such a NIC on the live machine.
inline constexpr std::string_view nvswitch_manager_fault =
    "it is the management function of an NVSwitch";

/// Gives a recorded NIC the entries that a libfabric with every provider would have.
/// `device` is the name that its own network's providers use, where the recording has it.
void assume_provider_entries(Nic& nic, const std::string& device);

}  // namespace ft
