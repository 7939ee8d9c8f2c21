#include "core/survey/contacts.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "core/survey/disjoint_sets.hpp"
#include "core/survey/networks.hpp"

namespace ft::survey {
namespace {

class ContactFinder {
public:
    ContactFinder(Parties& parties, const MeetingRecord& record)
        : parties_(parties), hosts_(record.hosts), faults_(record.meeting.faults) {}

    /// The first datagram to an address waits for ARP, and any may be lost, so they are repeated.
    void exchange_datagrams(std::chrono::milliseconds patience) {
        constexpr std::chrono::milliseconds pause{100};
        constexpr int least_rounds = 3;
        const auto deadline = std::chrono::steady_clock::now() + patience / 2;
        for (int round = 0; round < least_rounds ||
                            (is_a_rail_unmet() && std::chrono::steady_clock::now() < deadline);
             ++round) {
            parties_.ask_both<Nothing>(Step::send_datagrams);
            std::this_thread::sleep_for(pause);
            const auto heard = parties_.ask_both<std::vector<Contact>>(Step::take_datagrams);
            for (const std::size_t end : both_ends) {
                for (const auto& [ports, by_router] : heard[end])
                    add(pair_from(end, ports[0], ports[1]), by_router);
            }
        }
        join_segments();
    }

    void try_counterparts() {
        const auto counterparts = counterparts_of(hosts_[0], hosts_[1]);
        std::vector<PortPair> pairs;
        for (std::size_t port = 0; port < counterparts[0].size(); ++port) {
            if (counterparts[0][port]) pairs.push_back({port, *counterparts[0][port]});
        }
        try_reads(pairs);
    }

    /// The time may not suffice for all, so pairs of which neither has met anybody come first.
    /// Where all NICs are known to meet, only the ports that have met nobody try again.
    void try_others(bool all_nics_meet) {
        const auto unmet_ends = [&](PortPair ports) {
            return static_cast<int>(is_unmet(0, ports[0])) +
                   static_cast<int>(is_unmet(1, ports[1]));
        };
        std::vector<PortPair> pairs;
        const std::size_t count = hosts_[1].ports.size();
        for (std::size_t shift = 0; shift < count; ++shift) {
            for (std::size_t own = 0; own < hosts_[0].ports.size(); ++own) {
                const PortPair ports{own, (own + shift) % count};
                if (!found_.contains(ports) && (!all_nics_meet || unmet_ends(ports) > 0))
                    pairs.push_back(ports);
            }
        }
        std::ranges::stable_sort(pairs, std::greater(), unmet_ends);
        try_reads(pairs);
    }

    [[nodiscard]] std::vector<Contact> contacts() const {
        std::vector<Contact> all;
        for (const auto& [ports, by_router] : found_) all.push_back({ports, by_router});
        return all;
    }

private:
    void add(PortPair ports, bool by_router) {
        require_fit(ports[0] < hosts_[0].ports.size() && ports[1] < hosts_[1].ports.size());
        found_.try_emplace(ports, by_router).first->second &= by_router;
        for (const std::size_t end : both_ends) met_[end].insert(ports[end]);
    }

    [[nodiscard]] bool is_unmet(std::size_t end, std::size_t port) const {
        return faults_[end][port].empty() && !met_[end].contains(port);
    }

    [[nodiscard]] bool is_a_rail_unmet() const {
        for (const std::size_t end : both_ends) {
            for (std::size_t port = 0; port < hosts_[end].ports.size(); ++port) {
                if (hosts_[end].ports[port].is_rail && is_unmet(end, port)) return true;
            }
        }
        return false;
    }

    /// All ports on one switch meet, though one of them may have answered ARP for the others.
    void join_segments() {
        const std::size_t first_count = hosts_[0].ports.size();
        DisjointSets segments(first_count + hosts_[1].ports.size());
        for (const auto& [ports, by_router] : found_) {
            if (!by_router) segments.join(ports[0], first_count + ports[1]);
        }
        for (std::size_t own = 0; own < first_count; ++own) {
            for (std::size_t other = 0; other < hosts_[1].ports.size(); ++other) {
                if (segments.set_of(own) == segments.set_of(first_count + other))
                    add({own, other}, false);
            }
        }
    }

    void try_reads(std::vector<PortPair> pairs) {
        std::erase_if(pairs, [&](PortPair ports) {
            return !faults_[0][ports[0]].empty() || !faults_[1][ports[1]].empty();
        });
        for (const PortPair ports : parties_.ask<std::vector<PortPair>>(0, Step::reach, pairs)) {
            const std::string& own = hosts_[0].ports.at(ports[0]).subnet;
            const std::string& other = hosts_[1].ports.at(ports[1]).subnet;
            add(ports, !own.empty() && !other.empty() && own != other);
        }
    }

    Parties& parties_;
    const Ends<Host>& hosts_;
    const Ends<std::vector<std::string>>& faults_;
    std::map<PortPair, bool> found_;  // whether by a router
    Ends<std::set<std::size_t>> met_;
};

}  // namespace

void find_contacts(Parties& parties, MeetingRecord& record, std::chrono::milliseconds patience) {
    const bool is_on_ip = record.hosts[0].network == row_of(Network::ip).name;
    // Within one host the traffic passes no cable.
    Sight sight =
        record.hosts[0].identity == record.hosts[1].identity ? Sight::counterparts : Sight::all;
    ContactFinder finder(parties, record);
    if (is_on_ip && sight == Sight::all) finder.exchange_datagrams(patience);
    if (finder.contacts().empty()) {
        finder.try_counterparts();
        // A firewall may pass connections, and no datagram.
        if (is_on_ip && !finder.contacts().empty()) sight = Sight::counterparts;
    }
    if (!is_on_ip && sight == Sight::all) finder.try_others(record.hosts[0].all_nics_meet());
    record.meeting.contacts = finder.contacts();
    record.meeting.sight = sight;
}

}  // namespace ft::survey
