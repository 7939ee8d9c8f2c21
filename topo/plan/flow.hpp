// Step 3: how fast each memory can send when all do. Rates and capacities are in Mb/s.
//
// Every PCIe link has its rate each way, and every NIC its bandwidth. Host bridges and the links
// between sockets have no limit. A sender's data goes up to its home, and from there down to any
// NIC below. No NIC lies below a link that it goes up, so the links that lead down form a tree with
// supplies at the homes. Whether some rates fit is then one pass from the leaves: each place offers
// its parent what its children can take, less what its own senders need, and no more than its link.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "topo/plan/plan.hpp"

namespace ft {

/// A NIC's port or a PCIe link that is full when all accelerators send.
struct Bottleneck {
    /// The NIC, if it is that NIC's port or its own PCIe link.
    std::optional<NicId> nic{};
    /// For a PCIe link, the function or switch at its lower end. Nothing for a NIC's port.
    std::optional<NodeId> link{};
    Bandwidth capacity{};
    std::size_t other_full_nics = 0;  ///< If it is a NIC: the other rails that are full too.
};

/// The machine and the plan must outlive it. Only the plan's NICs are read.
class Flow {
public:
    Flow(const Machine& machine, const Plan& plan);

    /// Adds a sender that is free to choose among the open NICs below `home`.
    void add_sender(NodeId from, NodeId home);
    /// Lets such senders choose these NICs.
    void open_nics(const std::vector<NicId>& nics);
    /// Adds a sender that divides its traffic as given.
    void add_sender(NodeId from, const MemoryRails& fixed);

    /// By sender, the rates that make the slowest as fast as it can be, then the next slowest, and
    /// so on. Afterwards each link has only the room that leaves every home enough for its senders.
    std::vector<double> find_rates();

    /// Sends `mbps` from `home` down to the NIC if there is room for it all. Returns whether there
    /// is.
    bool reserve(NodeId home, NicId id, double mbps);
    /// Sends up to `mbps` from `home` to the NICs, in proportion to the room on the way to each.
    /// Gives what was sent, and the NICs that carry it.
    double send(NodeId home, const std::vector<NicId>& nics, double mbps, MemoryRails& carried);
    /// Takes back all that was sent or reserved since the last commit().
    void undo();
    /// Makes what was sent so far final.
    void commit() { journal_.clear(); }

    /// The NICs, each weighted by the rate of the way from `from` to it.
    [[nodiscard]] MemoryRails by_rate(NodeId from, std::vector<NicId> nics) const;

    /// By accelerator, for the rails and rates of a finished plan: the full port or link that
    /// carries most of its traffic. Nothing where it has no expected rate.
    static std::vector<std::optional<Bottleneck>> bottlenecks(const Machine& machine,
                                                              const Plan& plan);

private:
    using HopId = std::uint32_t;
    static constexpr HopId none = std::numeric_limits<HopId>::max();

    /// A rate that falls by `slope` for each Mb/s by which the rising senders rise.
    struct Spare {
        double mbps = 0;
        double slope = 0;
    };

    /// One direction of a PCIe link, or a NIC. Each comes after its parent.
    struct Hop {
        double capacity = 0;
        HopId parent = none;
        bool is_end = false;      ///< A NIC or a link upwards: nothing beyond it limits.
        bool is_open = true;      ///< Whether free senders may take it.
        bool is_touched = false;  ///< Only within send().
        double room = 0;          ///< What may still go through it.
        Spare left{};             ///< Its capacity less the flows that cannot avoid it.
        Spare below{};            ///< What the hops below can take, less the need of its home.
    };

    /// A hop that a sender cannot avoid, with the part of its traffic that goes there.
    struct Passage {
        std::size_t sender;
        HopId hop;
        double part;
    };

    /// Takes a hop, an accelerator's traffic on it, the hop as a Bottleneck, and a rank for ties.
    using HopVisitor = std::function<void(HopId, double, Bottleneck, int)>;

    void for_each_hop(AcceleratorId id, const HopVisitor& visit);
    std::optional<Bottleneck> bottleneck_of(AcceleratorId id);
    HopId add(double capacity, HopId parent, bool is_end);
    HopId link(NodeId place, bool upwards);
    HopId port(NicId id);
    void use(HopId id, double mbps);
    [[nodiscard]] double mbps_of(std::optional<Bandwidth> bandwidth) const;
    double highest_level(double level, const std::vector<bool>& rising, std::vector<double>& rates);
    bool stop_blocked_senders(std::vector<bool>& rising) const;

    const Machine& machine_;
    const Plan& plan_;
    std::optional<Bandwidth> fastest_;
    std::vector<Hop> hops_;
    std::vector<HopId> hop_ids_;  // by place and direction, and then by NIC
    std::vector<Passage> passages_;
    std::vector<HopId> homes_;  // by sender
    std::vector<HopId> touched_;
    std::vector<std::pair<HopId, double>> journal_;
};

}  // namespace ft
