#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "test/plan/any_machine.hpp"
#include "test/support/property.hpp"
#include "test/support/test_machine.hpp"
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
    renumber(copy.accelerators);
    renumber(copy.nics);
    renumber(copy.numa_nodes);
    for (Nic& nic : copy.nics) nic.name = std::to_string(random());
    copy.normalize();
    return copy;
}

/// Naming every NIC turns off the guess at side NICs, which depends on the accelerators' count.
Filters all_named() { return {.include = NicPatterns("*")}; }

std::uint64_t spread_of(const std::vector<std::uint64_t>& loads) {
    return std::ranges::max(loads) - std::ranges::min(loads);
}

std::uint64_t least_spread(const std::vector<std::uint64_t>& weights, std::size_t next,
                           std::vector<std::uint64_t>& loads) {
    if (next == weights.size()) return spread_of(loads);
    std::uint64_t least = UINT64_MAX;
    for (std::uint64_t& load : loads) {
        load += weights[next];
        least = std::min(least, least_spread(weights, next + 1, loads));
        load -= weights[next];
        if (load == 0) break;  // empty hands are all alike
    }
    return least;
}

TEST(PlanProperty, NoAcceleratorOrNumaNodeIsWithoutARail) {
    for_all([] {
        const Machine machine = any_machine();
        const Plan plan = make_plan(machine, {});
        const bool any_up = std::ranges::any_of(
            machine.nics, [](const Nic& nic) { return nic.state == PortState::up; });
        const auto check = [&](const std::vector<NicId>& share) {
            RC_ASSERT(share.empty() != any_up);
            RC_ASSERT(std::ranges::adjacent_find(share, std::greater_equal{}) == share.end());
            for (const NicId id : share)
                RC_ASSERT(plan.nics[id].usable() &&
                          machine.nics[id].network == plan.fabric->network);
        };
        for (const AcceleratorRails& rails : plan.accelerators) check(rails.rails);
        for (const HostRails& rails : plan.numa_nodes) check(rails.rails);
        for (const NicUse& use : plan.nics) RC_ASSERT(use.usable() == use.reason.empty());
    });
}

TEST(PlanProperty, NoUsableNicIsCloserThanARail) {
    for_all([] {
        const Machine machine = any_machine();
        const Plan plan = make_plan(machine, {});
        for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
            const auto closeness = [&](NicId nic) {
                return machine.tree.depth(machine.tree.common_ancestor(
                    machine.accelerators[id].node, machine.nics[nic].node));
            };
            for (const NicId rail : plan.accelerators[id].rails) {
                for (const NicId other : plan.usable_nics())
                    RC_ASSERT(closeness(other) <= closeness(rail));
            }
        }
    });
}

TEST(PlanProperty, AFarAcceleratorTakesNothingFromANearOne) {
    for_all([] {
        Machine machine = any_machine();
        const Plan before = make_plan(machine, all_named());
        const PciAddress last{0xffff, 0, 0, 0};
        machine.accelerators.push_back(
            {last, machine.tree.add({.kind = NodeKind::function, .address = last})});
        const Plan after = make_plan(machine, all_named());
        for (const Group& group : before.groups) {
            for (const AcceleratorId id : group.accelerators) {
                RC_ASSERT(group.home == Tree::root ||
                          before.accelerators[id].rails == after.accelerators[id].rails);
            }
        }
    });
}

TEST(PlanProperty, SharesAreDisjointCompleteAndAsEvenAsBruteForceFinds) {
    for_all([] {
        TestMachine box;
        const unsigned gpus = pick(1, 4);
        auto place = box.numa(0).pci_switch().gpus(gpus);
        std::vector<std::uint64_t> weights(pick(gpus, 9));
        for (std::uint64_t& weight : weights) {
            const unsigned rate = 25 * pick(7, 16);  // none is slow
            place.nics({1, rate});
            weight = rate * std::uint64_t{1000};
        }
        const Plan plan = box.plan(all_named());
        std::vector<std::uint64_t> loads;
        std::vector<NicId> dealt;
        for (const AcceleratorRails& rails : plan.accelerators) {
            loads.push_back(plan.total_bandwidth(rails.rails)->in_mbps());
            dealt.insert(dealt.end(), rails.rails.begin(), rails.rails.end());
        }
        std::ranges::sort(dealt);
        RC_ASSERT(dealt == plan.usable_nics());
        std::vector<std::uint64_t> empty(gpus);
        RC_ASSERT(spread_of(loads) == least_spread(weights, 0, empty));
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
        const Cards side{.gbps = 200 * pick(1, 4), .link_gbps = 1000, .device = 0xa2dc};
        for (unsigned count = pick(1, per_node); count > 0; --count)
            places[pick(0, static_cast<unsigned>(places.size()) - 1)].nics(side);
        const Plan after = box.plan();
        RC_ASSERT(shares(after) == shares(before));
        RC_ASSERT(host_shares(after) == host_shares(before));
    });
}

/// How many rails of `after` their accelerator did not have before.
std::size_t new_rails(const Plan& before, const Plan& after) {
    std::size_t count = 0;
    for (AcceleratorId id = 0; id < after.accelerators.size(); ++id) {
        for (const NicId nic : after.accelerators[id].rails)
            count += std::ranges::binary_search(before.accelerators[id].rails, nic) ? 0U : 1U;
    }
    return count;
}

TEST(PlanProperty, APortGoingDownChangesOnlyWhatEvennessDemands) {
    for_all([] {
        TestMachine box;
        const unsigned gpus = pick(2, 3);
        auto place = box.numa(0).pci_switch().gpus(gpus);
        const unsigned speeds = pick(0, 2);
        for (unsigned nics = pick(gpus + 1, 8); nics > 0; --nics)
            place.nics({.gbps = 200 + 100 * pick(0, speeds)});
        Machine machine = box.machine();
        const Plan before = make_plan(machine, all_named());
        machine.nics[pick(0, static_cast<unsigned>(machine.nics.size()) - 1)].state =
            PortState::down;
        // The rate of a port that is down counts only if a working port has it too.
        RC_PRE(line_rates_when_up(machine) == line_rates_of(machine));
        const Plan after = make_plan(machine, all_named());

        // Every way to deal what is left, by its spread and then by the NICs that move.
        const std::vector<NicId> left = after.usable_nics();
        const auto owners = before.users();
        std::pair<std::uint64_t, std::size_t> best{UINT64_MAX, 0};
        std::size_t ways = 1;
        for (std::size_t nic = 0; nic < left.size(); ++nic) ways *= gpus;
        std::vector<std::uint64_t> loads(gpus);
        for (std::size_t way = 0; way < ways; ++way) {
            std::ranges::fill(loads, 0);
            std::size_t moves = 0;
            std::size_t digits = way;
            for (const NicId nic : left) {
                loads[digits % gpus] += after.nics[nic].bandwidth->in_mbps();
                moves += owners[nic][0] == digits % gpus ? 0U : 1U;
                digits /= gpus;
            }
            best = std::min(best, {spread_of(loads), moves});
        }
        for (unsigned gpu = 0; gpu < gpus; ++gpu)
            loads[gpu] = after.total_bandwidth(after.accelerators[gpu].rails)->in_mbps();
        RC_ASSERT(spread_of(loads) == best.first);
        RC_ASSERT(new_rails(before, after) == best.second);
    });
}

TEST(PlanProperty, ALossNeverMovesMoreThanPlanningAfresh) {
    for_all([] {
        Machine machine = any_machine();
        RC_PRE(machine.nics.size() > 1U);
        for (Nic& nic : machine.nics) {
            nic.state = PortState::up;
            nic.network = Network::infiniband;
            nic.line_rate = gbps(100);
        }
        const Plan before = make_plan(machine, {});
        const NicId lost = pick(0, static_cast<unsigned>(machine.nics.size()) - 1);
        machine.nics[lost].state = PortState::down;
        const Plan after = make_plan(machine, {});
        machine.nics[lost].manages_nvswitch = true;  // It never was a rail.
        const Plan afresh = make_plan(machine, {});
        RC_ASSERT(new_rails(before, after) <= new_rails(before, afresh));
    });
}

}  // namespace
}  // namespace ft::test
