#include "topo/plan/flow.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/transfer/rail_sets.hpp"
#include "test/plan/any_machine.hpp"
#include "test/support/test_machine.hpp"
#include "topo/plan/ways.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

/// "300: n1 0.5 n2 0.5" for each accelerator.
Names flow_lines(const Machine& machine, const Filters& filters = {}) {
    const Plan plan = make_plan(machine, filters);
    Names lines;
    for (const AcceleratorRails& own : plan.accelerators) {
        std::string& line =
            lines.emplace_back(own.expected ? own.expected->gbps_text() + ":" : "?:");
        for (std::size_t at = 0; at < own.rails.size(); ++at)
            line += fmt::format(" {} {:.3g}", plan.nics[own.rails[at]].name, own.weights[at]);
    }
    return lines;
}

TestMachine gpus_with_a_switch_each(unsigned gpus, const Cards& cards, unsigned uplink_gbps = 0) {
    TestMachine box;
    for (unsigned gpu = 0; gpu < gpus; ++gpu)
        box.numa(0).pci_switch(uplink_gbps).gpus(1).nics(cards);
    return box;
}

TEST(Flow, OneLostNicOfFourCostsAQuarter) {
    const Machine machine = gpus_with_a_switch_each(4, {.gbps = 400}).machine();
    EXPECT_THAT(flow_lines(machine),
                ElementsAre("400: n0 1", "400: n1 1", "400: n2 1", "400: n3 1"));
    EXPECT_THAT(
        flow_lines(machine, {.exclude = NicPatterns("n0")}),
        ElementsAre("300: n1 0.333 n2 0.333 n3 0.333", "300: n1 1", "300: n2 1", "300: n3 1"));
}

TEST(Flow, TheSlowestIsHeldByItsUplinkAndTheOthersTakeTheRest) {
    const Machine machine = gpus_with_a_switch_each(3, {.gbps = 400}, 100).machine();
    const Filters filters{.exclude = NicPatterns("n0")};
    EXPECT_THAT(flow_lines(machine, filters),
                ElementsAre("100: n1 0.5 n2 0.5", "350: n1 1", "350: n2 1"));
    const auto bottlenecks = Flow::bottlenecks(machine, make_plan(machine, filters));
    const Bottleneck uplink = bottlenecks[0].value();
    EXPECT_EQ(uplink.capacity, gbps(100));
    EXPECT_EQ(machine.tree[uplink.link.value()].kind, NodeKind::pci_switch);
    EXPECT_EQ(bottlenecks[1].value().nic, 1U);
    EXPECT_EQ(bottlenecks[1].value().link, std::nullopt);
}

TEST(Flow, ItKeepsToItsOwnRailsAsFarAsThatLosesNothing) {
    TestMachine roomy;
    roomy.numa(0).pci_switch().gpus(2, 300).nics({1, 300}).nics({2, 150}).nics({1, 300});
    EXPECT_THAT(flow_lines(roomy.machine()),
                ElementsAre("300: n0 0.667 n1 0.333", "300: n2 0.333 n3 0.667"));
    TestMachine uneven;
    uneven.numa(0).pci_switch().gpus(2).nics(3);
    EXPECT_THAT(flow_lines(uneven.machine()),
                ElementsAre("150: n0 0.333 n1 0.333 n2 0.333", "150: n0 0.333 n1 0.333 n2 0.333"));
}

TEST(Flow, UnknownSpeedsGiveWeightsButNoRate) {
    EXPECT_THAT(flow_lines(gpus_with_a_switch_each(3, {.gbps = 0}, 8).machine(),
                           {.exclude = NicPatterns("n0")}),
                ElementsAre("?: n1 0.5 n2 0.5", "?: n1 1", "?: n2 1"));
}

TEST(Flow, APinnedAcceleratorKeepsToItsPinAndLoadsTheLinksOnItsWay) {
    const Machine machine = gpus_with_a_switch_each(3, {.gbps = 400}, 250).machine();
    EXPECT_THAT(flow_lines(machine, {.pins = parse_pins("0=n1,1=n1")}),
                ElementsAre("200: n1 1", "200: n1 1", "400: n2 1"));
    EXPECT_THAT(flow_lines(machine, {.pins = parse_pins("0=n1")}),
                ElementsAre("250: n1 1", "250: n0 1", "400: n2 1"));
}

TEST(Flow, WithoutNicsItIsEmpty) {
    TestMachine box;
    box.numa(0).gpus(1);
    EXPECT_THAT(flow_lines(box.machine()), ElementsAre("?:"));
}

/// Up to six GPUs among switches, with links and NICs of several speeds.
Machine small_machine() {
    TestMachine box;
    unsigned gpus = 0;
    const std::function<void(TestMachine::Place, unsigned)> fill = [&](TestMachine::Place place,
                                                                       unsigned depth) {
        const unsigned count = std::min(pick(0, 2), 6 - gpus);
        gpus += count;
        place.gpus(count, 250 * pick(0, 2));
        for (unsigned cards = pick(0, 3) / 2; cards > 0; --cards)
            place.nics(
                {.gbps = 100 * pick(2, 4), .ports = pick(1, 2), .link_gbps = 500 * pick(0, 1)});
        for (unsigned switches = pick(0, depth); switches > 0; --switches)
            fill(place.pci_switch(125 * pick(0, 4)), depth - 1);
    };
    for (unsigned node = pick(1, 2); node > 0; --node) fill(box.numa(node), 2);
    return box.machine();
}

/// The links and NICs as a graph, worked out here by other means than the planner's.
class FlowModel {
public:
    /// A place is a vertex twice: for traffic on its way up, and on its way down.
    using Edge = std::pair<int, int>;
    static constexpr int source = -1;
    static constexpr int sink = -2;
    static constexpr double wide = 1e9;

    FlowModel(const Machine& machine, const Plan& plan) : machine_(machine), plan_(plan) {}

    /// The edges from an accelerator to a NIC, with their capacities.
    [[nodiscard]] std::map<Edge, double> way(AcceleratorId id, NicId nic) const {
        const Tree& tree = machine_.tree;
        const auto up = [](NodeId place) { return 3 * static_cast<int>(place); };
        const auto link = [&](NodeId place) {
            return tree[place].link ? tree[place].link->in_gbps() : wide;
        };
        const NodeId from = machine_.accelerators[id].node;
        const NodeId to = machine_.nics[nic].node;
        const NodeId turn = tree.common_ancestor(from, to);
        std::map<Edge, double> edges{{{up(turn), up(turn) + 1}, wide},
                                     {{up(to) + 1, sink}, plan_.nics[nic].bandwidth->in_gbps()}};
        for (NodeId at = from; at != turn; at = tree[at].parent)
            edges[{up(at), up(tree[at].parent)}] = link(at);
        for (NodeId at = to; at != turn; at = tree[at].parent)
            edges[{up(tree[at].parent) + 1, up(at) + 1}] = link(at);
        return edges;
    }

    /// The most that these accelerators can send together, by augmenting paths.
    [[nodiscard]] double max_flow(unsigned members) const {
        std::map<int, std::map<int, double>> left;
        for (AcceleratorId id = 0; id < machine_.accelerators.size(); ++id) {
            if ((members >> id & 1U) == 0) continue;
            left[source][3 * static_cast<int>(machine_.accelerators[id].node)] = wide;
            for (const NicId nic : plan_.closest(id)) {
                for (const auto& [edge, capacity] : way(id, nic))
                    left[edge.first][edge.second] = capacity;
            }
        }
        std::map<int, bool> seen;
        const std::function<double(int, double)> push = [&](int at, double most) {
            if (at == sink) return most;
            if (std::exchange(seen[at], true)) return 0.0;
            for (auto& [next, capacity] : left[at]) {
                const double sent = capacity > 0 ? push(next, std::min(most, capacity)) : 0;
                if (sent == 0) continue;
                capacity -= sent;
                left[next][at] += sent;
                return sent;
            }
            return 0.0;
        };
        double total = 0;
        for (double sent = 1; sent > 0; seen.clear()) total += sent = push(source, wide);
        return total;
    }

    /// Tries every set of accelerators. The set with the least flow for each member is the slowest;
    /// then the same among the others.
    [[nodiscard]] std::vector<double> best_rates() const {
        std::vector<double> rates(machine_.accelerators.size());
        const unsigned all = (1U << rates.size()) - 1;
        std::vector<double> flows;
        for (unsigned set = 0; set <= all; ++set) flows.push_back(max_flow(set));
        for (unsigned done = 0; done != all;) {
            std::pair<double, unsigned> slowest{wide, 0};
            for (unsigned set = 1; set <= all; ++set) {
                if ((set & done) == 0)
                    slowest = std::min(
                        slowest, {(flows[set | done] - flows[done]) / std::popcount(set), set});
            }
            for (unsigned id = 0; id < rates.size(); ++id) {
                if ((slowest.second >> id & 1U) != 0) rates[id] = slowest.first;
            }
            done |= slowest.second;
        }
        return rates;
    }

    /// By how much all rates could be multiplied, if each accelerator divides by its weights.
    [[nodiscard]] double headroom(const std::vector<AcceleratorRails>& all,
                                  const std::vector<double>& rates) const {
        std::map<Edge, double> loads;
        double least = wide;
        for (AcceleratorId id = 0; id < all.size(); ++id) {
            for (std::size_t at = 0; at < all[id].rails.size() && plan_.serves(id); ++at) {
                for (const auto& [edge, capacity] : way(id, all[id].rails[at]))
                    least = std::min(least,
                                     capacity / (loads[edge] += all[id].weights[at] * rates[id]));
            }
        }
        return least;
    }

private:
    const Machine& machine_;
    const Plan& plan_;
};

TEST(FlowProperty, EachRateIsAsHighAsBruteForceFinds) {
    for_all([] {
        const Machine machine = small_machine();
        const Plan plan = make_plan(machine, {});
        RC_PRE(plan.fabric && !machine.accelerators.empty());
        const auto bottlenecks = Flow::bottlenecks(machine, plan);
        const FlowModel model(machine, plan);
        const std::vector<double> best = model.best_rates();
        for (AcceleratorId id = 0; id < best.size(); ++id) {
            const AcceleratorRails& own = plan.accelerators[id];
            RC_ASSERT(std::abs(own.expected.value().in_gbps() / best[id] - 1) < 0.002);
            RC_ASSERT(bottlenecks[id].has_value());
        }
        RC_ASSERT(model.headroom(plan.accelerators, best) > 0.997);
    });
}

/// Three GPUs and three cards at most, with data direct, side NICs and pods.
Machine tiny_machine() {
    TestMachine box;
    std::vector<TestMachine::Place> places{box.numa(0)};
    for (unsigned count = pick(1, 3); count > 0; --count)
        places.push_back(
            places[pick(0, static_cast<unsigned>(places.size()) - 1)].pci_switch(125 * pick(0, 4)));
    const auto any_place = [&] {
        return places[pick(0, static_cast<unsigned>(places.size()) - 1)];
    };
    std::vector<NodeId> functions;
    for (unsigned count = pick(2, 3); count > 0; --count) {
        auto place = any_place().gpus(1, 250 * pick(0, 2));
        if (pick(0, 5) == 0) functions.push_back(place.function());
    }
    for (unsigned count = pick(2, 3); count > 0; --count) {
        Cards cards = any_cards({.unknown_speeds = false});
        cards.ports = 1;
        any_place().nics(cards);
    }
    return with_data_direct_and_pod(box.machine(), functions);
}

/// The highest rate that all can have, over every way to divide the traffic of accelerator `id` and
/// the later ones into thirds.
double best_by_thirds(const FlowModel& model, const Plan& plan, std::vector<AcceleratorRails>& all,
                      AcceleratorId id) {
    if (id == all.size()) return model.headroom(all, std::vector<double>(all.size(), 1));
    if (!plan.serves(id)) return best_by_thirds(model, plan, all, id + 1);
    const std::vector<NicId> nics = plan.closest(id);
    all[id].weights.assign(3, 1. / 3);
    double best = 0;
    for (auto a = nics.begin(); a != nics.end(); ++a) {
        for (auto b = a; b != nics.end(); ++b) {
            for (auto c = b; c != nics.end(); ++c) {
                all[id].rails = {*a, *b, *c};
                best = std::max(best, best_by_thirds(model, plan, all, id + 1));
            }
        }
    }
    return best;
}

TEST(FlowProperty, NoOtherWeightsMakeTheSlowestFasterInPodsOrWithPinsOrDataDirect) {
    for_all([] {
        const Machine machine = tiny_machine();
        const Plan plan = make_plan(machine, {.pins = parse_pins(any_pin(machine, 1))});
        RC_PRE(plan.fabric.has_value());
        // Weights go by the NICs' rates under a pin of several, and where one is outside the home.
        for (const Group& group : plan.groups) {
            RC_PRE(group.closest.size() == 1U || std::ranges::all_of(group.closest, [&](NicId id) {
                       return machine.tree.within(machine.nics[id].node, group.home);
                   }));
        }
        const FlowModel model(machine, plan);
        std::vector<AcceleratorRails> others = plan.accelerators;
        RC_LOG() << described(machine, plan);
        RC_ASSERT(model.headroom(plan.accelerators, std::vector<double>(others.size(), 1)) >
                  0.997 * best_by_thirds(model, plan, others, 0));
    });
}

TEST(FlowProperty, TheRatesOfferedOnAPortOrLinkNeverExceedIt) {
    for_all([] {
        Topology topology;
        topology.machine = any_machine({.unknown_speeds = false});
        topology.plan =
            make_plan(topology.machine, {.pins = parse_pins(any_pin(topology.machine))});
        const FlowModel model(topology.machine, topology.plan);
        const RailSets sets(topology);
        std::map<FlowModel::Edge, double> loads;
        for (AcceleratorId id = 0; id < topology.plan.accelerators.size(); ++id) {
            if (!topology.plan.serves(id)) continue;
            for (const auto& rail :
                 sets.describe({.accelerator = id}, topology.plan.accelerators[id].rails).rails) {
                // An offer has whole Mb/s.
                const double gbps = rail.rate.value_or(rail.bandwidth.value()).in_gbps() - 0.002;
                for (const auto& [edge, capacity] : model.way(id, rail.id.value()))
                    RC_ASSERT((loads[edge] += gbps) <= capacity);
            }
        }
    });
}

}  // namespace
}  // namespace ft::test
