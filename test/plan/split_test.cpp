#include "topo/plan/split.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/property.hpp"
#include "test/support/test_machine.hpp"
#include "topo/plan/ways.hpp"

namespace ft::test {
namespace {

using testing::ElementsAre;

/// "300: n1 0.5 n2 0.5" for each accelerator.
Names split_lines(const Machine& machine, const Filters& filters = {}) {
    const Plan plan = make_plan(machine, filters);
    Names lines;
    for (const Split& split : make_splits(machine, plan)) {
        std::string& line =
            lines.emplace_back(split.expected ? split.expected->gbps_text() + ":" : "?:");
        for (const auto& [nic, weight] : split.parts)
            line += fmt::format(" {} {:.3g}", plan.nics[nic].name, weight);
    }
    return lines;
}

TestMachine gpus_with_a_switch_each(unsigned gpus, const Cards& cards, unsigned uplink_gbps = 0) {
    TestMachine box;
    for (unsigned gpu = 0; gpu < gpus; ++gpu)
        box.numa(0).pci_switch(uplink_gbps).gpus(1).nics(cards);
    return box;
}

TEST(Split, OneLostNicOfFourCostsAQuarter) {
    const Machine machine = gpus_with_a_switch_each(4, {.gbps = 400}).machine();
    EXPECT_THAT(split_lines(machine),
                ElementsAre("400: n0 1", "400: n1 1", "400: n2 1", "400: n3 1"));
    EXPECT_THAT(
        split_lines(machine, {.exclude = NicPatterns("n0")}),
        ElementsAre("300: n1 0.333 n2 0.333 n3 0.333", "300: n1 1", "300: n2 1", "300: n3 1"));
}

TEST(Split, TheSlowestIsHeldByItsUplinkAndTheOthersTakeTheRest) {
    const Machine machine = gpus_with_a_switch_each(3, {.gbps = 400}, 100).machine();
    const Filters filters{.exclude = NicPatterns("n0")};
    EXPECT_THAT(split_lines(machine, filters),
                ElementsAre("100: n1 0.5 n2 0.5", "350: n1 1", "350: n2 1"));
    const std::vector<Split> splits = make_splits(machine, make_plan(machine, filters));
    const Bottleneck uplink = splits[0].bottleneck.value();
    EXPECT_EQ(uplink.capacity, gbps(100));
    EXPECT_EQ(machine.tree[uplink.link.value()].kind, NodeKind::pci_switch);
    EXPECT_EQ(splits[1].bottleneck.value().nic, 1U);
    EXPECT_EQ(splits[1].bottleneck.value().link, std::nullopt);
}

TEST(Split, ItKeepsToItsOwnRailsAsFarAsThatLosesNothing) {
    TestMachine roomy;
    roomy.numa(0).pci_switch().gpus(2, 300).nics({1, 300}).nics({2, 150}).nics({1, 300});
    EXPECT_THAT(split_lines(roomy.machine()),
                ElementsAre("300: n0 0.667 n1 0.333", "300: n2 0.333 n3 0.667"));
    TestMachine uneven;
    uneven.numa(0).pci_switch().gpus(2).nics(3);
    EXPECT_THAT(split_lines(uneven.machine()),
                ElementsAre("150: n0 0.5 n1 0.5", "150: n0 0.167 n1 0.167 n2 0.667"));
}

TEST(Split, UnknownSpeedsGiveWeightsButNoRate) {
    EXPECT_THAT(split_lines(gpus_with_a_switch_each(3, {.gbps = 0}, 8).machine(),
                            {.exclude = NicPatterns("n0")}),
                ElementsAre("?: n1 0.5 n2 0.5", "?: n1 1", "?: n2 1"));
}

TEST(Split, APinnedAcceleratorKeepsToItsPinAndLoadsTheLinksOnItsWay) {
    const Machine machine = gpus_with_a_switch_each(3, {.gbps = 400}, 250).machine();
    EXPECT_THAT(split_lines(machine, {.pins = parse_pins("0=n1,1=n1")}),
                ElementsAre("200: n1 1", "200: n1 1", "400: n2 1"));
    EXPECT_THAT(split_lines(machine, {.pins = parse_pins("0=n1")}),
                ElementsAre("250: n1 1", "250: n0 1", "400: n2 1"));
}

TEST(Split, WithoutNicsItIsEmpty) {
    TestMachine box;
    box.numa(0).gpus(1);
    EXPECT_THAT(split_lines(box.machine()), ElementsAre("?:"));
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

    /// By how much all rates could be multiplied, if each accelerator divides by its parts.
    [[nodiscard]] double headroom(const std::vector<Split>& splits,
                                  const std::vector<double>& rates) const {
        std::map<Edge, double> loads;
        double least = wide;
        for (AcceleratorId id = 0; id < splits.size(); ++id) {
            for (const auto& [nic, weight] : splits[id].parts) {
                for (const auto& [edge, capacity] : way(id, nic))
                    least = std::min(least, capacity / (loads[edge] += weight * rates[id]));
            }
        }
        return least;
    }

private:
    const Machine& machine_;
    const Plan& plan_;
};

TEST(SplitProperty, ItIsAsFastAsBruteForceFindsAndNeverSlowerThanTheRails) {
    for_all([] {
        const Machine machine = small_machine();
        const Plan plan = make_plan(machine, {});
        RC_PRE(plan.fabric && !machine.accelerators.empty());
        const std::vector<Split> splits = make_splits(machine, plan);
        const FlowModel model(machine, plan);
        const std::vector<double> best = model.best_rates();
        std::vector<Split> by_rails(splits.size());
        for (AcceleratorId id = 0; id < splits.size(); ++id) {
            RC_ASSERT(std::abs(splits[id].expected.value().in_gbps() - best[id]) < 0.002);
            RC_ASSERT(splits[id].bottleneck.has_value());
            double sum = 0;
            for (const auto& [nic, weight] : splits[id].parts) {
                RC_ASSERT(std::ranges::binary_search(plan.closest(id), nic));
                sum += weight;
            }
            RC_ASSERT(std::abs(sum - 1) < 1e-9);
            double total = 0;
            for (const NicId nic : plan.accelerators[id].rails) {
                const double rate =
                    rail_rate(machine, plan, machine.accelerators[id].node, nic)->in_gbps();
                total += by_rails[id].parts.emplace_back(SplitPart{nic, rate}).weight;
            }
            for (SplitPart& part : by_rails[id].parts) part.weight /= total;
        }
        RC_ASSERT(model.headroom(splits, best) > 0.997);
        const std::vector<double> equal(splits.size(), 1);
        RC_ASSERT(model.headroom(splits, equal) > 0.997 * model.headroom(by_rails, equal));
        if (model.headroom(by_rails, best) > 0.999999)
            RC_ASSERT(std::ranges::all_of(splits, &Split::follows_rails));
    });
}

}  // namespace
}  // namespace ft::test
