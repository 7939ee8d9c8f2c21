#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "test/plan/any_machine.hpp"
#include "test/support/property.hpp"
#include "test/support/test_machine.hpp"
#include "topo/plan/flow.hpp"
#include "topo/plan/speeds.hpp"

namespace ft::test {
namespace {

/// The same machine as another source might have found it: places and devices in another order,
/// and the NICs under other names.
Machine rediscovered(const Machine& machine, std::mt19937& random) {
    std::vector<NodeId> order(machine.tree.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    std::ranges::shuffle(order, random);
    std::ranges::stable_sort(order, {}, [&](NodeId node) { return machine.tree.depth(node); });
    Machine copy = machine;
    copy.tree = {};
    std::map<NodeId, NodeId> moved{{Tree::root, Tree::root}};
    for (const NodeId old : order) {
        Node node = machine.tree[old];
        node.parent = moved.at(node.parent);
        moved[old] = copy.tree.add(node);
    }
    const auto renumber = [&](auto& items) {
        for (auto& item : items) item.node = moved.at(item.node);
        std::ranges::shuffle(items, random);
    };
    for (Nic& nic : copy.nics) {
        if (nic.data_direct) nic.data_direct = moved.at(*nic.data_direct);
    }
    renumber(copy.accelerators);
    renumber(copy.nics);
    renumber(copy.numa_nodes);
    for (Nic& nic : copy.nics) nic.name = std::to_string(random());
    copy.normalize();
    return copy;
}

std::uint64_t spread_of(const std::vector<std::uint64_t>& loads) {
    return std::ranges::max(loads) - std::ranges::min(loads);
}

TEST(PlanProperty, EachMemoryHasUsableRailsWhoseWeightsSumToOne) {
    for_all([] {
        const Machine machine = any_machine();
        const Plan plan = make_plan(machine, {.pins = parse_pins(any_pin(machine))});
        const bool any_works = std::ranges::any_of(machine.nics, [](const Nic& nic) {
            return nic.state == PortState::up && nic.fault.empty();
        });
        const auto check = [&](const MemoryRails& memory, const std::vector<NicId>& closest) {
            RC_ASSERT(memory.rails.empty() != any_works);
            RC_ASSERT(std::ranges::adjacent_find(memory.rails, std::greater_equal{}) ==
                      memory.rails.end());
            RC_ASSERT(std::ranges::includes(closest, memory.rails));
            RC_ASSERT(memory.weights.size() == memory.rails.size());
            double sum = 0;
            for (std::size_t at = 0; at < memory.rails.size(); ++at) {
                RC_ASSERT(plan.nics[memory.rails[at]].usable());
                RC_ASSERT(machine.nics[memory.rails[at]].network == plan.fabric->network);
                RC_ASSERT(memory.weights[at] > 0);
                sum += memory.weights[at];
            }
            RC_ASSERT(!any_works || std::abs(sum - 1) < 1e-9);
        };
        for (AcceleratorId id = 0; id < plan.accelerators.size(); ++id)
            check(plan.accelerators[id], plan.closest(id));
        for (const HostRails& host : plan.numa_nodes) check(host, host.closest);
        for (const NicUse& use : plan.nics) RC_ASSERT(use.usable() == use.reason.empty());
    });
}

TEST(PlanProperty, NoUsableNicIsCloserThanARailOutsideAPod) {
    for_all([] {
        const Machine machine = any_machine();
        const Plan plan = make_plan(machine, {});
        RC_PRE(plan.outside_allocation.empty());
        for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
            const auto closeness = [&](NicId nic) {
                const auto of = [&](NodeId entry) {
                    return machine.tree.depth(
                        machine.tree.common_ancestor(machine.accelerators[id].node, entry));
                };
                return std::max(of(machine.nics[nic].node),
                                of(machine.nics[nic].accelerator_side()));
            };
            for (const NicId rail : plan.accelerators[id].rails) {
                for (const NicId other : plan.usable_nics())
                    RC_ASSERT(closeness(other) <= closeness(rail));
            }
        }
    });
}

TEST(PlanProperty, TooFewNicsAreLoadedEqually) {
    for_all([] {
        TestMachine box;
        const unsigned gpus = pick(2, 12);
        const unsigned nics = pick(1, gpus - 1);
        box.numa(0).pci_switch().gpus(gpus).nics(nics);
        std::vector<std::uint64_t> users(nics);
        for (const AcceleratorRails& rails : box.plan().accelerators) {
            RC_ASSERT(rails.rails.size() == nics / std::gcd(nics, gpus));
            for (const NicId id : rails.rails) ++users[id];
        }
        RC_ASSERT(spread_of(users) == 0U);
    });
}

TEST(PlanProperty, DiscoveryOrderAndNamesChangeNothing) {
    for_all([] {
        const Machine machine = any_machine();
        std::mt19937 random(pick(0, 1000));
        const Plan first = make_plan(machine, {});
        const Plan second = make_plan(rediscovered(machine, random), {});
        RC_ASSERT(first.usable_nics() == second.usable_nics());
        RC_ASSERT(std::ranges::equal(first.accelerators, second.accelerators, {},
                                     &AcceleratorRails::rails, &AcceleratorRails::rails));
        RC_ASSERT(std::ranges::equal(first.numa_nodes, second.numa_nodes, {}, &HostRails::rails,
                                     &HostRails::rails));
    });
}

TEST(PlanProperty, AddingASideNicChangesNoRail) {
    for_all([] {
        // Four or eight rails, each on a switch or a host bridge of its node, and some of them
        // down.
        TestMachine box;
        std::vector<TestMachine::Place> places;
        const unsigned per_node = 2 * pick(1, 2);
        for (unsigned node = 0; node < 2; ++node) {
            auto numa = places.emplace_back(box.numa(node));
            for (unsigned rail = 0; rail < per_node; ++rail) {
                auto place =
                    pick(0, 1) == 0 ? numa.host_bridge().pci_switch(500) : numa.host_bridge();
                const bool down = (node > 0 || rail > 0) && pick(0, 3) == 0;
                place.gpus(pick(0, 2))
                    .nics({.gbps = 400,
                           .link_gbps = 500,
                           .state = down ? PortState::down : PortState::up,
                           .device = 0x1021});
                places.push_back(place);
            }
        }
        const Plan before = box.plan();
        RC_PRE(before.nics[before.usable_nics().at(0)].role == Role::rail);
        const Cards side{.gbps = 100 * pick(1, 3), .link_gbps = 1000, .device = 0xa2dc};
        for (unsigned count = pick(1, per_node); count > 0; --count)
            places[pick(0, static_cast<unsigned>(places.size()) - 1)].nics(side);
        const Plan after = box.plan();
        RC_ASSERT(shares(after) == shares(before));
        RC_ASSERT(host_shares(after) == host_shares(before));
    });
}

TEST(PlanProperty, APortGoingDownChangesNoRole) {
    for_all([] {
        Machine machine = any_machine({.ports_down = false});
        RC_PRE(!machine.nics.empty());
        const Plan before = make_plan(machine, {});
        const NicId lost = pick(0, static_cast<unsigned>(machine.nics.size()) - 1);
        machine.nics[lost].state = PortState::down;
        // A port without a link is taken to have the rate of the others of its model.
        RC_PRE(line_rates_when_up(machine) == line_rates_of(machine));
        RC_ASSERT(std::ranges::equal(before.nics, make_plan(machine, {}).nics, {}, &NicUse::role,
                                     &NicUse::role));
    });
}

bool is_held_by_a_link(const Machine& machine, const Plan& plan, AcceleratorId id) {
    return Flow::bottlenecks(machine, plan)[id].value().link.has_value();
}

TEST(PlanProperty, ALossTakesNoWorkingRailAwayUnlessASlowerAcceleratorNeedsIt) {
    for_all([] {
        Machine machine = any_machine({.ports_down = false, .unknown_speeds = false});
        const Filters filters{.pins = parse_pins(any_pin(machine))};
        const Plan before = make_plan(machine, filters);
        const std::vector<NicId> usable = before.usable_nics();
        RC_PRE(usable.size() > 1U);
        machine.nics[usable[pick(0, static_cast<unsigned>(usable.size()) - 1)]].state =
            PortState::down;
        RC_PRE(line_rates_when_up(machine) == line_rates_of(machine));
        const Plan after = make_plan(machine, filters);
        // A port that was slow may not be so any more, when it has its card's link to itself.
        RC_PRE(std::ranges::includes(usable, after.usable_nics()));
        RC_LOG() << described(machine, before) << described(machine, after);
        const auto users = after.users();
        for (AcceleratorId id = 0; id < after.accelerators.size(); ++id) {
            const AcceleratorRails& own = after.accelerators[id];
            for (const NicId nic : before.accelerators[id].rails) {
                if (!after.serves(id) || !after.nics[nic].usable() ||
                    std::ranges::binary_search(own.rails, nic))
                    continue;
                bool slower_one_uses_it = false;
                double load = 0;
                for (const AcceleratorId user : users[nic]) {
                    const AcceleratorRails& other = after.accelerators[user];
                    slower_one_uses_it =
                        slower_one_uses_it || other.rate.in_mbps() <= own.rate.in_mbps() + 1;
                    const auto at = std::ranges::find(other.rails, nic) - other.rails.begin();
                    load += other.rate.in_gbps() * other.weights[static_cast<std::size_t>(at)];
                }
                // A faster one may fill it only where a link holds this one back in any case.
                const bool is_no_use = !users[nic].empty() &&
                                       load > 0.997 * after.nics[nic].bandwidth.value().in_gbps() &&
                                       is_held_by_a_link(machine, after, id);
                RC_ASSERT(slower_one_uses_it || is_no_use);
            }
        }
    });
}

}  // namespace
}  // namespace ft::test
