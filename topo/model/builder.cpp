#include "topo/model/builder.hpp"

#include "topo/base/error.hpp"

namespace ft {

NodeId MachineBuilder::package() { return machine_.tree.add({.kind = NodeKind::package}); }

NodeId MachineBuilder::numa_node(std::uint32_t id, NodeId parent) {
    return machine_.ensure_numa_node(id, parent);
}

NodeId MachineBuilder::host_bridge(NodeId parent) {
    return machine_.tree.add({.kind = NodeKind::host_bridge, .parent = parent});
}

NodeId MachineBuilder::port_to(NodeId parent, PciAddress address, std::optional<Bandwidth> link) {
    Tree& tree = machine_.tree;
    const Node& last = tree[tree.size() - 1];
    if (last.kind == NodeKind::function && last.address->slot() == address.slot())
        return last.parent;
    Node port{.kind = NodeKind::port, .parent = parent, .link = link};
    // Firmware numbers buses depth first, so a root port sits on the bus before the one it leads
    // to.
    if (tree[parent].kind != NodeKind::pci_switch)
        port.address = {address.domain, static_cast<std::uint8_t>(address.bus - 1), 1, 0};
    return tree.add(port);
}

NodeId MachineBuilder::pci_switch(NodeId parent, std::uint8_t bus, std::optional<Bandwidth> link) {
    const PciAddress address{0, bus, 0, 0};
    return machine_.tree.add({.kind = NodeKind::pci_switch,
                              .parent = port_to(parent, address, link),
                              .address = address,
                              .link = link});
}

NodeId MachineBuilder::function(NodeId parent, PciAddress address, const PciIdentity& identity,
                                std::optional<Bandwidth> link) {
    return machine_.tree.add({.kind = NodeKind::function,
                              .parent = port_to(parent, address, link),
                              .address = address,
                              .link = link,
                              .identity = identity});
}

Accelerator& MachineBuilder::accelerator(NodeId function) {
    const Node& node = machine_.tree[function];
    const auto vendor = accelerator_vendor(node.identity, node.address.value());
    if (!vendor) throw Error(EINVAL, "{} is not an accelerator", node.address->text());
    return machine_.accelerators.emplace_back(Accelerator{*node.address, function, *vendor});
}

Nic& MachineBuilder::nic(NodeId place, Network network, const std::string& name,
                         std::optional<Bandwidth> line_rate, const std::string& netdev) {
    Nic nic{.name = name, .node = place, .network = network, .line_rate = line_rate};
    nic.netdev = network == Network::ip ? name : netdev;
    if (machine_.tree[place].kind == NodeKind::function) {
        nic.pci = machine_.tree[place].address;
    } else {
        nic.backing = Backing::software;
    }
    assume_provider_entries(nic, name);
    return machine_.nics.emplace_back(std::move(nic));
}

void MachineBuilder::link(PciAddress from, std::optional<PciAddress> to, LinkKind kind,
                          std::uint32_t count, Bandwidth each) {
    machine_.interconnect->links.push_back({from, to, kind, count, each * count});
    if (to) machine_.interconnect->links.push_back({*to, from, kind, count, each * count});
}

void MachineBuilder::link_all(Vendor vendor, LinkKind kind, bool switched, std::uint32_t count,
                              Bandwidth each) {
    for (const Accelerator& from : machine_.accelerators) {
        if (from.vendor != vendor) continue;
        if (switched) link(from.pci, std::nullopt, kind, count, each);
        for (const Accelerator& to : machine_.accelerators) {
            if (!switched && to.vendor == vendor && from.pci < to.pci)
                link(from.pci, to.pci, kind, count, each);
        }
    }
}

Machine MachineBuilder::build() const {
    Machine machine = machine_;
    machine.normalize();
    machine.interconnect->complete = true;
    machine.interconnect->normalize();
    return machine;
}

}  // namespace ft
