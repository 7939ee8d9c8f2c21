#include "topo/formats/nccl_nets.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "topo/base/text.hpp"
#include "topo/formats/device_names.hpp"
#include "topo/formats/nccl_attributes.hpp"
#include "topo/formats/xml.hpp"

namespace ft::nccl {
namespace {

constexpr std::size_t most_merged = 64;

/// One device of one <net>.
struct NetDevice {
    Nic nic;
    bool data_direct = false;
    bool merged = false;
    std::string guid{};  ///< As written. Empty if it is missing.
};

/// Whether a <net> without a `port` is an RDMA device and no IP interface.
bool looks_like_rdma(pugi::xml_node net, const NetName& name, const PciIdentity& identity) {
    if (name.data_direct || network_by_device_name(name.device) || net.attribute("gdr").as_bool())
        return true;
    const auto network = network_of(identity, false);
    const bool is_ipoib = name.device.starts_with("ib") &&
                          parse_integer<unsigned>(std::string_view(name.device).substr(2));
    return network && network != Network::ip && !is_ipoib;
}

Nic nic_of(const Tree& tree, const PlacedNet& net, const std::string& name, bool is_rdma) {
    const Node& place = tree[net.node];
    Nic nic{.name = name, .node = net.node, .pci = place.address};
    nic.line_rate = line_rate(net.element);
    if (is_rdma) {
        nic.port = port(net.element).value_or(1);
        nic.network = network_of(place.identity, true).value_or(Network::roce);
    } else {
        nic.netdev = name;
    }
    if (!nic.pci) nic.backing = nic.netdev == "lo" ? Backing::loopback : Backing::software;
    return nic;
}

void add_devices(std::vector<NetDevice>& devices, const Tree& tree, const PlacedNet& net) {
    const std::vector<NetName> names = devices_in(net.element.attribute("name").value());
    if (names.size() > most_merged)
        throw bad_element(net.element, fmt::format("merges more than {} devices", most_merged));
    const bool merged = names.size() > 1;
    const auto number = port(net.element);
    for (std::uint32_t at = 0; at < names.size(); ++at) {
        const bool is_rdma =
            number ? *number > 0
                   : merged || looks_like_rdma(net.element, names[at], tree[net.node].identity);
        Nic nic = nic_of(tree, net, names[at].device, is_rdma);
        if (merged) {
            nic.port += is_rdma ? at : 0;  // as NCCL would number them if they were apart
            nic.backing = Backing::hardware;
            if (nic.line_rate)
                nic.line_rate = Bandwidth::reported_gbps(nic.line_rate->in_gbps() /
                                                         static_cast<double>(names.size()));
        }
        devices.push_back({std::move(nic), names[at].data_direct, merged,
                           lower(net.element.attribute("guid").value())});
    }
}

/// Each of NCCL's plugins may list a port, and a device may stand alone as well as in a merged
/// name.
void drop_repeats(std::vector<NetDevice>& devices) {
    std::set<std::pair<std::string, bool>> alone;
    for (const NetDevice& device : devices) {
        if (!device.merged) alone.emplace(device.nic.name, device.data_direct);
    }
    std::set<std::tuple<NodeId, std::string, std::uint32_t, Network>> seen;
    std::vector<NetDevice> kept;
    for (NetDevice& device : devices) {
        const Nic& nic = device.nic;
        if (device.merged && alone.contains({nic.name, device.data_direct})) continue;
        if (seen.emplace(nic.node, nic.name, nic.port, nic.network).second)
            kept.push_back(std::move(device));
    }
    devices = std::move(kept);
}

/// A card with a PCIe link to each socket shows its port twice, under one guid and port number.
void join_ports_across_sockets(std::vector<NetDevice>& devices, const Tree& tree) {
    std::map<std::pair<std::string, std::uint32_t>, std::vector<Nic*>> ports;
    for (NetDevice& device : devices) {
        const bool has_guid = device.guid.find_first_not_of("0x") != std::string::npos;
        if (has_guid && !device.merged && !device.data_direct && device.nic.network != Network::ip)
            ports[{device.guid, device.nic.port}].push_back(&device.nic);
    }
    for (const auto& [port, nics] : ports) {
        if (nics.size() != 2 || tree.numa_of(nics[0]->node) == tree.numa_of(nics[1]->node))
            continue;
        for (Nic* const nic : nics)
            nic->physical_port = fmt::format("{}:{}", port.first, port.second);
    }
}

/// Turns NCCL's port numbers on one card into those of verbs.
void renumber_ports(std::vector<Nic*>& card) {
    std::ranges::stable_sort(card, {}, &Nic::port);
    std::map<std::string_view, std::size_t> ports_of;
    for (const Nic* const nic : card) ++ports_of[nic->name];
    std::map<std::string_view, std::uint32_t> last_port;
    for (std::uint32_t earlier = 0; earlier < card.size(); ++earlier) {
        Nic& nic = *card[earlier];
        // A dump may lack the card's earlier devices. These kinds have one port a device.
        const bool has_one_port = ports_of[nic.name] == 1 &&
                                  (nic.name.starts_with("mlx5_") || nic.network == Network::efa ||
                                   nic.network == Network::slingshot);
        std::uint32_t& last = last_port[nic.name];
        last = has_one_port ? 1 : std::max(nic.port - std::min(nic.port, earlier), last + 1);
        nic.port = last;
    }
}

void renumber_ports(std::vector<NetDevice>& devices) {
    std::map<std::pair<std::optional<PciAddress>, NodeId>, std::vector<Nic*>> cards;
    for (NetDevice& device : devices) {
        Nic& nic = device.nic;
        if (nic.network == Network::ip) continue;
        cards[nic.pci ? std::pair(std::optional(nic.pci->slot()), Tree::root)
                      : std::pair(nic.pci, nic.node)]
            .push_back(&nic);
    }
    for (auto& [place, card] : cards) renumber_ports(card);
}

/// By default NCCL lists only the "_dma" name. The NIC then sits at that function, for want of its
/// own.
void join_data_direct(std::vector<NetDevice>& devices, const Tree& tree) {
    std::map<std::pair<std::string, std::uint32_t>, Nic*> plain;
    for (NetDevice& device : devices) {
        if (!device.data_direct && device.nic.network != Network::ip)
            plain.try_emplace({device.nic.name, device.nic.port}, &device.nic);
    }
    for (NetDevice& device : devices) {
        if (!device.data_direct) continue;
        const auto twin = plain.find({device.nic.name, device.nic.port});
        Nic& nic = twin != plain.end() ? *twin->second : device.nic;
        if (tree[device.nic.node].kind == NodeKind::function) nic.data_direct = device.nic.node;
    }
    std::erase_if(devices, [&](const NetDevice& device) {
        return device.data_direct && plain.contains({device.nic.name, device.nic.port});
    });
}

/// Our own element holds the name and the port as the kernel has them.
Nic own_nic(const Tree& tree, const PlacedNet& net, const std::map<PciAddress, NodeId>& functions) {
    Nic nic = nic_of(tree, net, net.element.attribute("name").value(), port(net.element) > 0U);
    if (net.element.attribute(own_down_attribute).as_bool()) nic.state = PortState::down;
    if (const pugi::xml_attribute attribute = net.element.attribute(own_data_direct_attribute)) {
        const auto address = PciAddress::parse(attribute.value());
        if (!address || !functions.contains(*address))
            throw bad_element(net.element, "has a data_direct that is no <pci> of the file");
        nic.data_direct = functions.at(*address);
    }
    return nic;
}

}  // namespace

std::vector<NetName> devices_in(std::string_view name) {
    constexpr std::string_view suffix = "_dma";
    std::vector<NetName> names;
    for (std::string& device : split(name, '+')) {
        const bool data_direct = device.ends_with(suffix) && device != suffix;
        if (data_direct) device.resize(device.size() - suffix.size());
        names.push_back({std::move(device), data_direct});
    }
    if (names.empty()) names.emplace_back();
    return names;
}

void add_nics(Machine& machine, const std::vector<PlacedNet>& nets) {
    const auto add = [&](Nic nic) {
        assume_provider_entries(nic, nic.name);
        machine.nics.push_back(std::move(nic));
        machine.check_size();
    };
    const auto functions = machine.functions();
    std::vector<NetDevice> devices;
    for (const PlacedNet& net : nets) {
        if (std::string_view(net.element.name()) == own_net_element) {
            add(own_nic(machine.tree, net, functions));
        } else {
            add_devices(devices, machine.tree, net);
        }
        if (devices.size() > Tree::max_nodes)
            throw Error(EINVAL, "the <net> elements name more than {} NICs", Tree::max_nodes);
    }
    drop_repeats(devices);
    join_ports_across_sockets(devices, machine.tree);
    renumber_ports(devices);
    join_data_direct(devices, machine.tree);
    for (NetDevice& device : devices) add(std::move(device.nic));
}

}  // namespace ft::nccl
