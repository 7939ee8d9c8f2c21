#include "test/support/test_machine.hpp"

#include <fmt/format.h>

#include "topo/base/text.hpp"

namespace ft::test {
namespace {

std::string place_of(const Machine& machine, NodeId node) {
    const auto numa = machine.tree.numa_of(node);
    return numa ? fmt::format("numa{}", *numa) : "numa?";
}

}  // namespace

std::optional<Bandwidth> gbps(unsigned rate) { return Bandwidth::reported_gbps(rate); }

PciAddress TestMachine::next_address() {
    ++buses_;
    return {buses_ / 256, static_cast<std::uint8_t>(buses_ % 256), 0, 0};
}

TestMachine::Place TestMachine::Place::numa(unsigned id) {
    return {box_, box_.builder_.numa_node(id, node_)};
}

TestMachine::Place TestMachine::Place::host_bridge() {
    return {box_, box_.builder_.host_bridge(node_)};
}

TestMachine::Place TestMachine::Place::pci_switch(unsigned link_gbps) {
    return {box_, box_.builder_.pci_switch(node_, box_.next_address().bus, gbps(link_gbps))};
}

TestMachine::Place& TestMachine::Place::gpus(unsigned count, unsigned link_gbps) {
    for (unsigned made = 0; made < count; ++made) {
        box_.builder_.accelerator(box_.builder_.function(
            node_, box_.next_address(), {0x10de, 0x2330, 0x0302}, gbps(link_gbps)));
    }
    return *this;
}

NodeId TestMachine::Place::function(unsigned link_gbps) {
    return box_.builder_.function(node_, box_.next_address(), {}, gbps(link_gbps));
}

TestMachine::Place& TestMachine::Place::nics(const Cards& cards) {
    const PciIdentity identity = cards.device ? PciIdentity{0x15b3, cards.device} : PciIdentity{};
    for (unsigned card = 0; card < cards.count; ++card) {
        for (PciAddress address = box_.next_address(); address.function != cards.ports;
             ++address.function) {
            const NodeId function =
                box_.builder_.function(node_, address, identity, gbps(cards.link_gbps));
            box_.builder_
                .nic(function, cards.network, fmt::format("n{}", box_.nics_++), gbps(cards.gbps))
                .state = cards.state;
        }
    }
    return *this;
}

std::string names(const Plan& plan, const std::vector<NicId>& ids) {
    Names list;
    for (const NicId id : ids) list.push_back(plan.nics[id].name);
    return join(list, " ");
}

Names shares(const Plan& plan) {
    Names list;
    for (const AcceleratorRails& rails : plan.accelerators)
        list.push_back(names(plan, rails.rails));
    return list;
}

Names host_shares(const Plan& plan) {
    Names list;
    for (const HostRails& rails : plan.numa_nodes) list.push_back(names(plan, rails.rails));
    return list;
}

std::string usable(const Plan& plan) { return names(plan, plan.usable_nics()); }

Names outline(const Machine& machine) {
    Names lines;
    for (const Accelerator& accelerator : machine.accelerators) {
        lines.push_back(fmt::format("{} {} {} x{}", accelerator.pci.text(),
                                    name_of(accelerator.vendor),
                                    place_of(machine, accelerator.node), accelerator.partitions));
    }
    for (const Nic& nic : machine.nics) {
        lines.push_back(fmt::format("{} {}:{} {} {}{}", nic.pci ? nic.pci->text() : "-", nic.name,
                                    nic.port, name_of(nic.network), place_of(machine, nic.node),
                                    nic.state == PortState::down ? " down" : ""));
    }
    return lines;
}

}  // namespace ft::test
