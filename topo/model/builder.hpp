#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "topo/model/machine.hpp"

namespace ft {

/// Makes a Machine in code, for the samples and the tests.
class MachineBuilder {
public:
    NodeId package();
    NodeId numa_node(std::uint32_t id, NodeId parent = Tree::root);
    NodeId host_bridge(NodeId parent);

    /// A switch whose upstream port is device 0 of `bus`, with the port that leads to it.
    NodeId pci_switch(NodeId parent, std::uint8_t bus, std::optional<Bandwidth> link);

    /// A PCI function, with the port that leads to it. Further functions of a card share that port.
    NodeId function(NodeId parent, PciAddress address, const PciIdentity& identity,
                    std::optional<Bandwidth> link);

    /// Throws an Error if the function is not one by its ids.
    Accelerator& accelerator(NodeId function);

    /// A port on a PCI function, or a virtual interface in any other place.
    Nic& nic(NodeId place, Network network, const std::string& name,
             std::optional<Bandwidth> line_rate, const std::string& netdev = {});

    /// Links each of the vendor's accelerators to each other one, or to the switches.
    void link_all(Vendor vendor, LinkKind kind, bool switched, std::uint32_t count, Bandwidth each);
    void link(PciAddress from, std::optional<PciAddress> to, LinkKind kind, std::uint32_t count,
              Bandwidth each);

    [[nodiscard]] Machine build() const;

private:
    NodeId port_to(NodeId parent, PciAddress address, std::optional<Bandwidth> link);

    Machine machine_;
};

}  // namespace ft
