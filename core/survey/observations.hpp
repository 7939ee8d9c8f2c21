// What a survey saw, as plain data. verdict.hpp judges it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "topo/model/machine.hpp"

/// A struct that crosses the wire lists its members in `members()`; see wire.hpp.
namespace ft::survey {

/// One value for each of the two hosts of a meeting. The host that leads it comes first.
template <typename Value>
using Ends = std::array<Value, 2>;
inline constexpr Ends<std::size_t> both_ends{0, 1};

inline constexpr std::size_t max_ports = 128;  ///< Of one host.

/// A NIC that takes part.
struct Port {
    std::string name{};
    NicId id = 0;
    std::string pci{};     ///< Empty if it has no address.
    std::string subnet{};  ///< Empty if unknown.
    /// Equal for twins: ports of one model, in the same kind of place, in the same kind of host.
    std::string kind{};
    bool is_rail = false;  ///< What the plan takes it for without a survey.
    std::optional<double> calculated_gbps{};
    std::string accelerator{};  ///< Whose memory it moves. Empty for host memory.
    std::string
        why_host_memory{};  ///< Why it does not move that of the accelerator that it serves.
    /// Equal for ports of one model in the same slot of one model of host, however their links have
    /// trained. They are twins too. Empty if it has no address.
    std::string slot{};

    static auto members(auto& self) {
        return std::tie(self.name, self.id, self.pci, self.subnet, self.kind, self.is_rail,
                        self.calculated_gbps, self.accelerator, self.why_host_memory, self.slot);
    }
};

inline bool share_subnet(const Port& a, const Port& b) {
    return !a.subnet.empty() && a.subnet == b.subnet;
}

struct Host {
    std::string name{};
    std::string identity{};  ///< Equal for two processes that share their NICs.
    std::string provider{};
    std::string network{};
    std::string entry{};  ///< Its line of a survey's file, before any finding.
    std::vector<Port> ports{};

    /// Whether any two NICs of its network meet, so that only a few pairs need a try.
    [[nodiscard]] bool all_nics_meet() const {
        const NetworkRow* const row = find_network_row(network);
        return row != nullptr && row->all_nics_meet;
    }

    static auto members(auto& self) {
        return std::tie(self.name, self.identity, self.provider, self.network, self.entry,
                        self.ports);
    }
};

/// A port of each end, by its place in Host::ports.
using PortPair = Ends<std::size_t>;

/// Two ports that reach each other.
struct Contact {
    PortPair ports{};
    bool by_router = false;

    static auto members(auto& self) { return std::tie(self.ports, self.by_router); }
};

/// What one end saw as it read from the other.
struct Reading {
    double gbps = 0;
    std::uint64_t bytes = 0;
    std::string failure{};
    bool is_corrupt = false;      ///< The failure is that wrong bytes arrived.
    PcieLink accelerator_link{};  ///< Of the reader's accelerator, under that load.

    static auto members(auto& self) {
        return std::tie(self.gbps, self.bytes, self.failure, self.is_corrupt,
                        self.accelerator_link.megatransfers, self.accelerator_link.lanes);
    }
};

/// Traffic between two ports, first one way and then the other.
struct Measurement {
    PortPair ports{};
    Ends<Reading> readings{};
    /// The interface that an end's bytes took in place of its port. Empty if they took the port.
    Ends<std::string> left_by{};
    Ends<std::string> arrived_by{};

    /// That of the slower direction.
    [[nodiscard]] double gbps() const { return std::min(readings[0].gbps, readings[1].gbps); }
    [[nodiscard]] const Reading& worse() const {
        return readings[0].failure.empty() ? readings[1] : readings[0];
    }
    /// Whether the bytes went through the two ports, so that the rate is theirs.
    [[nodiscard]] bool is_on_course() const {
        return left_by == Ends<std::string>() && arrived_by == Ends<std::string>();
    }

    static auto members(auto& self) {
        return std::tie(self.ports, self.readings, self.left_by, self.arrived_by);
    }
};

/// How much of a meeting's reach is known.
enum class Sight {
    none,          ///< It ended before that was found out.
    counterparts,  ///< Only ports in the same place were tried, so the wiring is unknown.
    all,
};

/// All that two hosts did together.
struct Meeting {
    Ends<std::size_t> hosts{};  ///< Places in Observations::hosts.
    /// By port, why it could not take part. Empty if it could.
    Ends<std::vector<std::string>> faults{};
    Sight sight = Sight::none;
    std::vector<Contact> contacts{};
    std::vector<Measurement> alone{};
    std::vector<Measurement> together{};  ///< These ran at the same time.
    std::string failure{};                ///< Why it ended early. Empty if it did not.
    std::optional<std::size_t> failed_end{};

    static auto members(auto& self) {
        return std::tie(self.hosts, self.faults, self.sight, self.contacts, self.alone,
                        self.together, self.failure, self.failed_end);
    }
};

struct Observations {
    std::vector<Host> hosts{};
    std::vector<Meeting> meetings{};
    bool was_interrupted = false;
};

}  // namespace ft::survey
