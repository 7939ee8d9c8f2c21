// Random machines and settings for the property tests.
#pragma once

#include <fmt/format.h>

#include "test/support/property.hpp"
#include "test/support/test_machine.hpp"

namespace ft::test {

/// What a random machine may have besides several kinds of NIC, side NICs, data direct and a pod.
struct Variety {
    bool ports_down = true;
    bool unknown_speeds = true;
};

/// Most NICs are of one kind, so that the others often turn out to be side NICs.
inline Cards any_cards(Variety variety) {
    const bool is_odd = pick(0, 3) == 0;
    return {.gbps = is_odd ? 100 * pick(variety.unknown_speeds ? 0 : 1, 4) : 400,
            .network = is_odd && pick(0, 2) == 0 ? Network::roce : Network::infiniband,
            .ports = pick(0, 3) == 0 ? 2U : 1U,
            .link_gbps = 250 * pick(0, 2),
            .state = variety.ports_down && pick(0, 4) == 0 ? PortState::down : PortState::up,
            .device = is_odd && pick(0, 1) == 0 ? 0xa2dc : 0x1021};
}

/// `functions` gets some spare PCI functions beside accelerators.
inline void fill_at_random(TestMachine::Place place, unsigned depth, Variety variety,
                           std::vector<NodeId>& functions) {
    const unsigned gpus = pick(0, 2);
    place.gpus(gpus);
    if (gpus > 0 && pick(0, 7) == 0) functions.push_back(place.function(1000));
    for (unsigned cards = pick(0, 2); cards > 0; --cards) place.nics(any_cards(variety));
    for (unsigned switches = pick(0, depth); switches > 0; --switches)
        fill_at_random(place.pci_switch(250 * pick(0, 2)), depth - 1, variety, functions);
}

/// Makes the functions data-direct ones of some NICs, and at times makes the machine a pod's.
inline Machine with_data_direct_and_pod(Machine machine, const std::vector<NodeId>& functions) {
    const auto nics = static_cast<unsigned>(machine.nics.size());
    for (const NodeId function : functions) {
        if (nics > 0) machine.nics[pick(0, nics - 1)].data_direct = function;
    }
    if (pick(0, 3) != 0) return machine;
    for (const Accelerator& gpu : machine.accelerators)
        machine.driver_devices.push_back({.pci = gpu.pci, .accessible = pick(0, 2) != 0});
    for (Nic& nic : machine.nics) {
        nic.inaccessible = pick(0, 2) == 0;
        if (nic.inaccessible) nic.fault = "its device node is missing";
    }
    return machine;
}

inline Machine any_machine(Variety variety = {}) {
    TestMachine box;
    std::vector<NodeId> functions;
    unsigned numa_id = 0;
    for (unsigned packages = pick(1, 2); packages > 0; --packages) {
        auto package = box.package();
        for (unsigned nodes = pick(1, 2); nodes > 0; --nodes) {
            auto numa = package.numa(numa_id++);
            for (unsigned bridges = pick(0, 2); bridges > 0; --bridges)
                fill_at_random(numa.host_bridge(), 2, variety, functions);
        }
    }
    if (pick(0, 3) == 0) fill_at_random(box.root().host_bridge(), 0, variety, functions);
    return with_data_direct_and_pod(box.machine(), functions);
}

/// Often none. Otherwise it pins one accelerator to that many NICs, or fewer.
inline std::string any_pin(const Machine& machine, unsigned most_nics = 2) {
    if (machine.accelerators.empty() || machine.nics.empty() || pick(0, 2) != 0) return "";
    const auto any_of = [](const auto& list) {
        return pick(0, static_cast<unsigned>(list.size()) - 1);
    };
    std::string pin = fmt::format("{}=n{}", any_of(machine.accelerators), any_of(machine.nics));
    for (unsigned more = pick(1, most_nics); more > 1; --more)
        pin += fmt::format("+n{}", any_of(machine.nics));
    return pin;
}

/// For the report of a property that has failed.
inline std::string described(const Machine& machine, const Plan& plan) {
    const auto way_to = [&](NodeId node) {
        std::string way;
        machine.tree.walk_up(node, [&](NodeId up) {
            const auto link = machine.tree[up].link;
            if (machine.tree[up].kind != NodeKind::port)
                way.insert(0, fmt::format("/{}{}", up, link ? ":" + link->gbps_text() : ""));
        });
        return way;
    };
    std::string text;
    for (AcceleratorId id = 0; id < plan.accelerators.size(); ++id) {
        const AcceleratorRails& own = plan.accelerators[id];
        text += fmt::format(
            "gpu{} {}{}{}: {} Gb/s over {}, of {}\n", id, way_to(machine.accelerators[id].node),
            plan.serves(id) ? "" : " outside", plan.is_pinned(id) ? " pinned" : "",
            own.rate.gbps_text(), names(plan, own.rails), names(plan, plan.closest(id)));
    }
    for (NicId id = 0; id < plan.nics.size(); ++id) {
        const Nic& nic = machine.nics[id];
        text += fmt::format("{} {}{}: {} Gb/s, {}\n", nic.name, way_to(nic.node),
                            nic.data_direct ? " and " + way_to(*nic.data_direct) : "",
                            plan.nics[id].bandwidth.value_or(Bandwidth()).gbps_text(),
                            name_of(plan.nics[id].verdict));
    }
    return text;
}

}  // namespace ft::test
