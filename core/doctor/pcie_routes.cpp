#include "core/doctor/pcie_routes.hpp"

#include <numeric>

#include <fmt/format.h>

#include "topo/base/text.hpp"

namespace ft::doctor {
namespace {

constexpr AcsPattern no_redirection = "xxx00xx";
// What rdma-core's rdma_topo sets for data direct. The NIC's requests and the GPU's completions
// turn at the switch; the root port's setting puts both devices into one IOMMU group.
constexpr AcsPattern towards_data_direct = "xx110x1";
constexpr AcsPattern towards_its_gpu = "xx101x1";
constexpr AcsPattern at_their_root_port = "xx111x0";

using PortNeeds = std::map<PciAddress, AcsPattern>;

bool fits_pattern(std::uint16_t control, AcsPattern pattern) {
    for (std::size_t bit = 0; bit < pattern.size(); ++bit) {
        const char wanted = pattern[pattern.size() - 1 - bit];
        if (wanted != 'x' && (wanted == '1') != (((unsigned{control} >> bit) & 1U) != 0))
            return false;
    }
    return true;
}

/// The bridges above two functions, each list with the nearest first.
struct Fork {
    std::vector<PciAddress> near_side;
    std::vector<PciAddress> far_side;
    std::vector<PciAddress> shared{};  ///< The root port first.

    Fork(std::vector<PciAddress> near, std::vector<PciAddress> far)
        : near_side(std::move(near)), far_side(std::move(far)) {
        while (!near_side.empty() && !far_side.empty() && near_side.back() == far_side.back()) {
            shared.push_back(near_side.back());
            near_side.pop_back();
            far_side.pop_back();
        }
    }
};

/// Older snapshots have no health facts of data-direct functions, so the tree tells.
std::vector<PciAddress> bridges_above_node(const CheckContext& context, NodeId function) {
    const Tree& tree = context.machine.tree;
    if (context.pci_facts(tree[function].address) != nullptr)
        return context.bridges_above(*tree[function].address);
    std::vector<PciAddress> bridges;
    tree.walk_up(function, [&](NodeId above) {
        if (tree[above].is_bridge() && tree[above].address) bridges.push_back(*tree[above].address);
    });
    return bridges;
}

/// Empty unless the two share a switch.
PortNeeds data_direct_needs(const CheckContext& context, AcceleratorId id, NodeId function) {
    const Fork fork(bridges_above_node(context, context.machine.accelerators[id].node),
                    bridges_above_node(context, function));
    if (fork.shared.empty() || fork.near_side.empty() || fork.far_side.empty()) return {};
    return {{fork.near_side.back(), towards_its_gpu},
            {fork.far_side.back(), towards_data_direct},
            {fork.shared.front(), at_their_root_port}};
}

/// Of the whole machine, whether the NICs are rails now or not.
PortNeeds all_data_direct_needs(const CheckContext& context) {
    PortNeeds needs;
    for (const Nic& nic : context.machine.nics) {
        for (AcceleratorId id = 0; nic.data_direct && id < context.machine.accelerators.size();
             ++id)
            needs.merge(data_direct_needs(context, id, *nic.data_direct));
    }
    return needs;
}

/// A GPU that NVLink-C2C joins to its CPU has a root port of one lane, only for control.
bool has_coherent_link(const CheckContext& context, const std::vector<PciAddress>& bridges) {
    return !bridges.empty() && context.pci_facts(bridges.back())->most.lanes == 1U;
}

/// Sets the way to the NIC's ordinary function, and lists all ports that have a say.
void find_way(const CheckContext& context, PcieRoute& route) {
    const Accelerator& accelerator = context.machine.accelerators[route.accelerator];
    const Nic& nic = context.machine.nics[route.rail];
    if (context.pci_facts(accelerator.pci) == nullptr || context.pci_facts(nic.pci) == nullptr)
        return;
    const Fork fork(context.bridges_above(accelerator.pci), context.bridges_above(*nic.pci));
    if (fork.shared.empty() && has_coherent_link(context, fork.near_side)) {
        route.way = Way::coherent;
        return;
    }
    route.way = fork.shared.empty() ? Way::through_cpu : Way::on_a_switch;
    if (!fork.far_side.empty()) route.entry = fork.far_side.back();
    for (const std::vector<PciAddress>& side : {fork.near_side, fork.far_side}) {
        for (const PciAddress port : side) {
            // On the way to the CPU the switches send all upwards anyway.
            if (route.way == Way::on_a_switch || port == side.back())
                route.ports.emplace(port, no_redirection);
        }
    }
}

void read_ports(const CheckContext& context, PcieRoute& route) {
    bool passes_translated = true;
    PortNeeds settable;
    for (const auto& [port, pattern] : route.ports) {
        const PciHealth* const facts = context.pci_facts(port);
        route.unrecorded = route.unrecorded || facts == nullptr;
        if (facts == nullptr) continue;
        route.unreadable = route.unreadable || !facts->controls;
        if (!facts->controls || !facts->controls->acs) continue;
        settable.emplace(port, pattern);
        const std::uint16_t control = *facts->controls->acs;
        if (fits_pattern(control, pattern)) continue;
        route.misfits.push_back(port);
        // Only the NIC sends requests, and a port's ACS acts on those that enter by it.
        if (port == route.entry && (control & PciControls::acs_direct_translated) == 0)
            passes_translated = false;
    }
    route.ports = std::move(settable);
    route.passes_by_ats = route.way != Way::data_direct && !route.misfits.empty() &&
                          passes_translated && uses_ats(context, route.rail);
}

}  // namespace

bool uses_ats(const CheckContext& context, NicId rail) {
    const auto& controls = context.pci_facts(context.machine.nics[rail].pci)->controls;
    return controls && (controls->ats.value_or(0) & PciControls::ats_enable) != 0;
}

std::vector<PcieRoute> pcie_routes(const CheckContext& context,
                                   const std::vector<AcceleratorId>& accelerators) {
    if (!has_rdma_fabric(context.plan)) return {};
    const PortNeeds reserved = all_data_direct_needs(context);
    std::vector<PcieRoute> routes;
    for (const AcceleratorId id : accelerators) {
        if (is_integrated(context.machine, id)) continue;
        for (const NicId rail : context.plan.accelerators[id].rails) {
            const Nic& nic = context.machine.nics[rail];
            if (!nic.pci) continue;
            // libfabric takes the ordinary way even where other libraries take the direct one.
            if (nic.data_direct && context.pci_facts(nic.pci) != nullptr &&
                context.pci_facts(context.machine.accelerators[id].pci) != nullptr) {
                PcieRoute direct{id, rail, Way::data_direct};
                direct.ports = data_direct_needs(context, id, *nic.data_direct);
                if (!direct.ports.empty())
                    read_ports(context, routes.emplace_back(std::move(direct)));
            }
            PcieRoute& route = routes.emplace_back(PcieRoute{id, rail});
            find_way(context, route);
            // What data direct needs of a port is no fault on another route.
            std::erase_if(route.ports,
                          [&](const auto& port) { return reserved.contains(port.first); });
            read_ports(context, route);
        }
    }
    return routes;
}

std::string acs_argument(const CheckContext& context) {
    std::vector<AcceleratorId> all(context.machine.accelerators.size());
    std::iota(all.begin(), all.end(), AcceleratorId{0});
    PortNeeds needs = all_data_direct_needs(context);
    // The older argument can only turn redirection off.
    const bool sets_bits = !needs.empty();
    for (const PcieRoute& route : pcie_routes(context, all)) {
        if (!route.passes_by_ats) needs.insert(route.ports.begin(), route.ports.end());
    }
    std::vector<std::string> items;
    for (const auto& [port, pattern] : needs)
        items.push_back(sets_bits ? fmt::format("{}@{}", pattern, port.text()) : port.text());
    return fmt::format("pci={}={}", sets_bits ? "config_acs" : "disable_acs_redir",
                       join(items, ";"));
}

}  // namespace ft::doctor
