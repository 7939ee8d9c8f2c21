// sysfs, rdma-core and libfabric each know part of a port, under names of their own. This joins
// their parts into one Nic for each port.
#include "topo/discover/live_nics.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "topo/base/file.hpp"
#include "topo/discover/nic_members.hpp"
#include "topo/discover/rdma.hpp"
#include "topo/discover/vpd.hpp"
#include "topo/model/data_direct.hpp"
#include "topo/model/subnet_management.hpp"
#include "topo/system/address_labels.hpp"
#include "topo/system/subnets.hpp"

namespace ft {
namespace {

/// A NIC in the making, with what is needed to join further sources to it.
struct Port {
    Nic nic;
    std::filesystem::path device{};
    const RdmaDevice* rdma = nullptr;
    std::string master{};
};

Port port_on(const std::string& name, const Hardware& hardware, std::uint32_t number) {
    Port port{{.name = name, .pci = hardware.pci, .port = number, .backing = hardware.backing},
              hardware.device};
    if (!hardware.physical.empty())
        port.nic.physical_port = fmt::format("{}/{}", hardware.physical.string(), number);
    return port;
}

std::string subnet_prefix(const IpAddress& gid) {
    return fmt::format("{:02x}{:02x}:{:02x}{:02x}:{:02x}{:02x}:{:02x}{:02x}", gid[0], gid[1],
                       gid[2], gid[3], gid[4], gid[5], gid[6], gid[7]);
}

std::string why_not_offered(const Port& port, const Machine& machine) {
    if (port.rdma != nullptr)
        return "libfabric does not offer it; check FI_PROVIDER and `fi_info -l`";
    if (!port.master.empty()) return "it is part of " + port.master;
    if (machine.ip_addresses_unknown) return "libfabric cannot list its IP addresses";
    return "libfabric does not offer it; it may have no IP address";
}

class Joiner {
public:
    Joiner(Machine& machine, const Sysfs* sysfs)
        : machine_(machine), sysfs_(sysfs), functions_(machine.functions()) {
        if (sysfs == nullptr) {
            for (const Nic& nic : machine.nics)
                ports_.emplace_back(Port{nic}).nic.provider_entries.clear();
            return;
        }
        rdma_devices_ = find_rdma_devices(*sysfs);
        netdevs_ = sysfs->netdevs();
        if (std::ranges::any_of(rdma_devices_, [](const RdmaDevice& device) {
                return !device.data_direct.present;
            }))
            read_data_direct_uuids();
        if (const int error = subnets_.emplace().error()) {
            machine.ip_addresses_unknown = true;
            machine.warnings.push_back(
                fmt::format("the IP addresses cannot be listed ({}), so no interface can be a rail "
                            "and subnets are unknown; "
                            "let this process use netlink, as with AF_NETLINK in systemd's "
                            "RestrictAddressFamilies",
                            error_text(error)));
        }
    }

    [[nodiscard]] bool has_read_all() const {
        return std::ranges::none_of(rdma_devices_, &RdmaDevice::partly_unread) &&
               std::ranges::none_of(netdevs_, &Netdev::unread) && !machine_.ip_addresses_unknown;
    }

    std::vector<Nic> join(const std::vector<FabricDevice>& labelled) && {
        const std::vector<FabricDevice> offered = by_interface(labelled);
        for (const RdmaDevice& device : rdma_devices_) add_rdma_ports(device);
        std::set<std::string> offered_names;
        for (const FabricDevice& device : offered) {
            offered_names.insert(device.name);
            if (!is_ip_only(device.entry.provider) && !is_netdev(device.name)) add_entry(device);
        }
        if (sysfs_ != nullptr) add_driverless_functions();
        // Where a port has several interfaces, one that libfabric offers becomes its own.
        std::stable_partition(netdevs_.begin(), netdevs_.end(), [&](const Netdev& netdev) {
            return offered_names.contains(netdev.name);
        });
        for (const Netdev& netdev : netdevs_)
            add_netdev(netdev, offered_names.contains(netdev.name));
        for (const FabricDevice& device : offered) {
            if (is_ip_only(device.entry.provider) || is_netdev(device.name)) add_ip_entry(device);
        }
        std::vector<Nic> nics;
        for (Port& port : ports_) {
            set_fault(port);
            set_access(port);
            if (subnets_) {
                port.nic.ip_subnet = subnets_->of_interface(port.nic.netdev);
                port.nic.ip_link_local = subnets_->is_link_local_only(port.nic.netdev);
            }
            nics.push_back(std::move(port.nic));
        }
        return nics;
    }

private:
    /// libfabric has a domain for each label of an interface's addresses. One stands for the
    /// interface: that of the address in the NIC's subnet, if it is offered.
    [[nodiscard]] std::vector<FabricDevice> by_interface(
        const std::vector<FabricDevice>& offered) const {
        std::vector<FabricDevice> devices;
        std::map<std::pair<Provider, std::string>, std::size_t> places;
        for (FabricDevice device : offered) {
            const std::string label = device.name;
            if (subnets_) device.name = subnets_->interface_of_label(label);
            if (is_ip_only(device.entry.provider))
                device.name.resize(stem_of_label(device.name).size());
            const auto [place, is_new] =
                places.try_emplace({device.entry.provider, device.name}, devices.size());
            if (is_new) {
                devices.push_back(std::move(device));
            } else if (subnets_ && subnets_->label_of_interface(device.name) == label) {
                devices[place->second] = std::move(device);
            }
        }
        return devices;
    }

    /// psm3 also runs on plain interfaces. An RDMA device may have its interface's name.
    [[nodiscard]] bool is_netdev(const std::string& name) const {
        return std::ranges::find(netdevs_, name, &Netdev::name) != netdevs_.end() &&
               std::ranges::find(rdma_devices_, name, &RdmaDevice::name) == rdma_devices_.end();
    }

    /// The NIC of that name that the tree came with, as from HWLOC_XMLFILE.
    [[nodiscard]] const Nic* recorded(const std::string& name) const {
        const auto found = std::ranges::find_if(
            machine_.nics, [&](const Nic& nic) { return nic.name == name || nic.netdev == name; });
        return found == machine_.nics.end() ? nullptr : &*found;
    }

    Port& add(Port port) {
        Nic& nic = port.nic;
        const Nic* const twin = nic.name.empty() ? nullptr : recorded(nic.name);
        if (!nic.pci && twin != nullptr && port.device.empty()) {
            nic.pci = twin->pci;
            nic.backing = twin->backing;
        }
        if (const auto function = nic.pci ? functions_.find(*nic.pci) : functions_.end();
            function != functions_.end()) {
            nic.node = function->second;
        }
        return ports_.emplace_back(std::move(port));
    }

    /// EFA, Slingshot and Omni-Path all claim some other link layer.
    [[nodiscard]] Network rdma_network(const Nic& nic, std::optional<Network> link_layer) const {
        const PciIdentity& identity = machine_.tree[nic.node].identity;
        if (const auto own = network_by_id(identity); own && nic.backing == Backing::hardware)
            return *own;
        return link_layer ? *link_layer : network_of(identity, true).value_or(Network::infiniband);
    }

    void add_rdma_ports(const RdmaDevice& device) {
        for (const RdmaPort& source : device.ports) {
            Port& port = add(port_on(device.name, device.hardware, source.number));
            port.rdma = &device;
            Nic& nic = port.nic;
            nic.network = rdma_network(nic, source.link_layer);
            nic.state = source.state;
            nic.line_rate = source.rate;
            members_.describe_rdma_port(nic, device, source);
            if (nic.network == Network::infiniband) nic.partition_keys = source.partition_keys;
            nic.verbs_node = device.verbs_node;
            nic.manages_nvswitch = device.unfit == nvswitch_manager_fault;
            if (const auto function = device.data_direct.function;
                function && functions_.contains(*function))
                nic.data_direct = functions_.at(*function);
            if (!device.data_direct.present) nic.data_direct = data_direct_by_vpd(nic);
            if (source.gids.empty()) continue;
            if (nic.network == Network::roce) {
                nic.subnet = subnets_->of_addresses(source.gids);
                nic.link_local = std::ranges::all_of(source.gids, is_link_local);
            }
            if (row_of(nic.network).subnets == SubnetKind::gid_prefix) {
                nic.subnet = subnet_prefix(source.gids.front());
            }
            join_by_guid(nic, source.gids.front());
        }
    }

    [[nodiscard]] std::string card_uuid(PciAddress function) const {
        return vpd_field(
            read_attribute(sysfs_->root() / "bus/pci/devices" / function.text() / "vpd"), "V3");
    }

    /// A NIC and its data-direct function have the same UUID, by which rdma-core's rdma_topo pairs
    /// them too. Reading it is slow, so a machine without such functions reads none.
    void read_data_direct_uuids() {
        for (const auto& [address, node] : functions_) {
            if (is_data_direct_function(machine_.tree[node].identity))
                data_direct_by_uuid_.emplace(card_uuid(address), node);
        }
        data_direct_by_uuid_.erase("");
    }

    [[nodiscard]] std::optional<NodeId> data_direct_by_vpd(const Nic& nic) const {
        if (data_direct_by_uuid_.empty() || !nic.pci || nic.backing != Backing::hardware)
            return std::nullopt;
        const auto found = data_direct_by_uuid_.find(card_uuid(*nic.pci));
        return found != data_direct_by_uuid_.end() ? std::optional(found->second) : std::nullopt;
    }

    void join_by_guid(Nic& nic, const IpAddress& gid) {
        const std::string guid = fmt::format("{:02x}", fmt::join(gid.begin() + 8, gid.end(), ""));
        if (guid.find_first_not_of('0') == std::string::npos) return;
        if (nic.physical_port.empty()) nic.physical_port = guid;
        nic.physical_port = port_by_guid_.try_emplace(guid, nic.physical_port).first->second;
    }

    static void merge(Nic& nic, const FabricDevice& device) {
        nic.provider_entries.push_back(device.entry);
        if (!nic.line_rate) nic.line_rate = device.speed;
        if (nic.state == PortState::unknown) nic.state = device.state;
    }

    /// A card that is made for RDMA, and that has no device, lacks its driver. Or its device is in
    /// another network namespace, which hides the device but not the name of its verbs node.
    void add_driverless_functions() {
        std::set<std::optional<PciAddress>> served;
        for (const Port& port : ports_) served.insert(port.nic.pci);
        for (const Nic& card : machine_.nics) {
            if (!card.pci || !served.insert(card.pci).second) continue;
            const auto hardware = sysfs_->own_function(*card.pci);
            if (!hardware) continue;
            const auto verbs_nodes = list_folder(hardware->device / "infiniband_verbs");
            if (card.network == Network::ip && verbs_nodes.empty()) continue;
            Nic& nic = add(port_on("", *hardware, 1)).nic;
            nic.network = card.network == Network::ip ? Network::roce : card.network;
            if (!verbs_nodes.empty()) {
                nic.verbs_node = verbs_nodes.front();
                nic.inaccessible = true;
                nic.fault = "its RDMA device is in another network namespace";
                continue;
            }
            nic.fault = fmt::format("it has no {} device here; its kernel driver may not be loaded",
                                    title_of(card.network));
            name_inaccessible_device(nic, hardware->device);
        }
    }

    /// Slingshot's devices are no RDMA devices. They have a class and nodes of their provider's
    /// name.
    void name_inaccessible_device(Nic& nic, const std::filesystem::path& function) const {
        for (const std::string& name :
             list_folder(function / name_of(providers_of(nic.network).front()))) {
            if (sysfs_->access_to(name) == NodeAccess::granted) continue;
            nic.name = name;
            nic.inaccessible = true;
            nic.fault = "this process may not open /dev/" + name;
        }
    }

    /// A recording may lack a NIC's name, or have another one for it.
    void name_recorded_port(const FabricDevice& device) {
        for (Port& port : ports_) {
            Nic& nic = port.nic;
            if (sysfs_ != nullptr || !device.pci || nic.pci != device.pci ||
                !nic.provider_entries.empty())
                continue;
            nic.name = device.name;
            if (nic.network == Network::ip) nic.network = rdma_network(nic, device.link_layer);
        }
    }

    void add_entry(const FabricDevice& device) {
        const Provider provider = device.entry.provider;
        const auto names = [&](const Port& port) {
            // Before libfabric 1.18, opx has the one domain "hfi1" for hfi1_0 and all further
            // units.
            return port.nic.name == device.name ||
                   (row_of(provider).domains.unit_prefix != nullptr &&
                    port.nic.name.starts_with(device.name + "_"));
        };
        if (std::ranges::none_of(ports_, names)) name_recorded_port(device);
        if (std::ranges::none_of(ports_, names)) {
            // cxi is no RDMA device, and has a class of its own.
            Hardware hardware;
            if (sysfs_ != nullptr)
                hardware =
                    sysfs_->hardware_of(sysfs_->root() / "class" / name_of(provider) / device.name);
            // libfabric's address has only 16 bits of domain, so that of sysfs comes first.
            if (!hardware.pci) hardware.pci = device.pci;
            hardware.backing = Backing::hardware;
            Nic& nic = add(port_on(device.name, hardware, 1)).nic;
            nic.network = rdma_network(nic, device.link_layer);
        }
        for (Port& port : ports_) {
            if (!names(port)) continue;
            merge(port.nic, device);
            port.nic.network = sole_network_of(provider).value_or(port.nic.network);
        }
    }

    [[nodiscard]] static bool is_interface_of(const Netdev& netdev, const Port& port) {
        if (port.nic.network == Network::ip || !port.nic.netdev.empty()) return false;
        if (port.rdma != nullptr && !port.rdma->parent_netdev.empty())
            return port.rdma->parent_netdev == netdev.name;
        // Some drivers count dev_port across the functions of a card.
        const bool one_port = port.rdma == nullptr || port.rdma->ports.size() == 1;
        return netdev.hardware.backing == Backing::hardware &&
               netdev.hardware.device == port.device && (one_port || netdev.port == port.nic.port);
    }

    void add_netdev(const Netdev& netdev, bool offered) {
        const auto owner = std::ranges::find_if(
            ports_, [&](const Port& port) { return is_interface_of(netdev, port); });
        if (owner != ports_.end()) {
            owner->nic.netdev = netdev.name;
            if (!owner->nic.line_rate) owner->nic.line_rate = netdev.speed;
        } else if (offered || netdev.hardware.backing == Backing::hardware || was_offered(netdev)) {
            Port& port = add(port_on(netdev.name, netdev.hardware, netdev.port));
            port.master = netdev.master;
            port.nic.netdev = netdev.name;
            port.nic.state = netdev.state;
            port.nic.line_rate = netdev.speed;
            members_.describe_interface(port.nic, netdev);
        }
    }

    /// libfabric leaves out an interface that is down. It stays listed, so that no NIC's id moves.
    [[nodiscard]] bool was_offered(const Netdev& netdev) const {
        return netdev.state == PortState::down && (netdev.hardware.backing == Backing::stacked ||
                                                   !subnets_->of_interface(netdev.name).empty());
    }

    void add_ip_entry(const FabricDevice& device) {
        const auto known = std::ranges::find_if(
            ports_, [&](const Port& port) { return port.nic.netdev == device.name; });
        if (known != ports_.end()) {
            // psm3 on an RDMA port's interface would pass for psm3 on its fabric.
            if (known->nic.network == Network::ip || is_ip_only(device.entry.provider))
                merge(known->nic, device);
            return;
        }
        Hardware hardware{.pci = device.pci,
                          .backing = device.pci ? Backing::hardware : Backing::software};
        if (device.name == "lo") hardware.backing = Backing::loopback;
        Nic& nic = add(port_on(device.name, hardware, 1)).nic;
        nic.netdev = device.name;
        merge(nic, device);
    }

    void set_fault(Port& port) const {
        Nic& nic = port.nic;
        const bool offered = std::ranges::any_of(providers_of(nic.network), [&](Provider provider) {
            return nic.entry_of(provider) != nullptr;
        });
        if (port.rdma != nullptr && !port.rdma->unfit.empty()) {
            nic.fault = port.rdma->unfit;
        } else if (port.rdma != nullptr && !port.rdma->open_failure.empty() &&
                   (port.rdma->known_to_verbs || !offered)) {
            // opx and psm3 can drive a device that rdma-core has no driver for.
            nic.fault = port.rdma->open_failure;
        } else if (!offered && nic.fault.empty()) {
            nic.fault = sysfs_ != nullptr ? why_not_offered(port, machine_)
                                          : "the caller's fi_info list does not have it";
        }
    }

    /// opx and psm3 drive a device without its verbs node, and then it has no fault.
    static void set_access(Port& port) {
        if (port.rdma == nullptr || port.nic.fault.empty()) return;
        port.nic.inaccessible =
            port.rdma->access == NodeAccess::denied ||
            (port.rdma->access == NodeAccess::missing && !port.rdma->verbs_node.empty());
    }

    Machine& machine_;
    const Sysfs* sysfs_;
    std::map<PciAddress, NodeId> functions_;
    std::vector<RdmaDevice> rdma_devices_;
    std::vector<Netdev> netdevs_;
    MemberFinder members_{netdevs_, rdma_devices_, functions_};
    std::optional<Subnets> subnets_;
    std::vector<Port> ports_;
    std::map<std::string, std::string> port_by_guid_;
    std::map<std::string, NodeId> data_direct_by_uuid_;
};

}  // namespace

bool set_live_nics(Machine& machine, const std::vector<FabricDevice>& offered, const Sysfs* sysfs) {
    Joiner joiner(machine, sysfs);
    const bool has_read_all = joiner.has_read_all();
    machine.nics = std::move(joiner).join(offered);
    machine.normalize();
    mark_subnet_management(machine);
    if (sysfs != nullptr)
        warn_of_unmatched_data_direct(machine,
                                      "that takes root, or a newer rdma-core and mlx5 driver");
    return has_read_all;
}

}  // namespace ft
