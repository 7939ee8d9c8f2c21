// Hosts whose meetings are worked out, for the tests and the benchmark of the verdict.
#pragma once

#include <fmt/format.h>

#include "core/survey/networks.hpp"
#include "core/survey/rounds.hpp"

namespace ft::test {

struct SimulatedPort {
    std::optional<int> network;  ///< Nothing for one that reaches nobody.
    double gbps = 390;
    bool is_taken_for_rail = true;
};

struct SimulatedSite {
    /// On isolated rails each port has the network of its number, and otherwise all have 0.
    SimulatedSite(std::size_t count, int rails, bool isolated) : hosts(count) {
        for (int rail = 0; rail < rails; ++rail) add_port({isolated ? rail : 0});
    }

    void add_port(SimulatedPort port) {
        for (auto& ports : hosts) ports.push_back(port);
    }

    [[nodiscard]] survey::Observations observe() const {
        survey::Observations seen;
        for (std::size_t host = 0; host < hosts.size(); ++host) {
            const std::string name = fmt::format("h{}", host);
            seen.hosts.push_back({name, name, "verbs", "infiniband"});
            for (const SimulatedPort& port : hosts[host]) {
                auto& ports = seen.hosts.back().ports;
                ports.push_back({.name = fmt::format("n{}", ports.size()),
                                 .id = static_cast<NicId>(ports.size()),
                                 .kind = "ConnectX",
                                 .is_rail = port.is_taken_for_rail,
                                 .calculated_gbps = 400});
            }
            for (const auto partner : survey::partners_of(host, hosts.size())) {
                if (partner > host) seen.meetings.push_back(meet(host, *partner));
            }
        }
        return seen;
    }

    [[nodiscard]] survey::Meeting meet(std::size_t first, std::size_t second) const {
        survey::Meeting meeting{.hosts = {first, second}, .sight = survey::Sight::all};
        meeting.faults[0].resize(hosts[first].size());
        meeting.faults[1].resize(hosts[second].size());
        for (std::size_t a = 0; a < hosts[first].size(); ++a) {
            for (std::size_t b = 0; b < hosts[second].size(); ++b) {
                const SimulatedPort& own = hosts[first][a];
                if (!own.network || own.network != hosts[second][b].network) continue;
                meeting.contacts.push_back({{a, b}});
                const survey::Reading reading{std::min(own.gbps, hosts[second][b].gbps)};
                if (a == b) meeting.alone.push_back({{a, b}, {reading, reading}});
            }
        }
        return meeting;
    }

    std::vector<std::vector<SimulatedPort>> hosts;
};

}  // namespace ft::test
