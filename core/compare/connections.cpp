#include "core/compare/connections.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "core/compare/properties.hpp"
#include "core/compare/votes.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// One device on both machines.
struct ConnectionPair {
    const SubjectKey* key;
    const Connection* a;
    const Connection* b;

    [[nodiscard]] bool is_rail() const { return a->is_rail || b->is_rail; }
    [[nodiscard]] bool is_equal() const { return a->value == b->value; }
};

class ConnectionComparer {
public:
    ConnectionComparer(const std::string& property, const Connections& a, const Connections& b,
                       Comparison& result)
        : property_(property), result_(result) {
        for (const auto& [key, one] : a) {
            for (const std::string& part : split(one.value, '\n')) {
                const Connection*& holder = holders_[part];
                if (holder == nullptr || (one.is_rail && !holder->is_rail)) holder = &one;
            }
            const auto other = b.find(key);
            if (other != b.end() && !(one.label.filtered && other->second.label.filtered))
                pairs_.push_back({&key, &one, &other->second});
        }
    }

    void run() {
        std::ptrdiff_t equal_less_unequal = 0;
        for (const ConnectionPair& pair : pairs_) {
            if (pair.is_rail()) equal_less_unequal += pair.is_equal() ? 1 : -1;
        }
        const bool is_one_rack = equal_less_unequal > 0;
        std::vector<ConnectionPair> elsewhere;
        for (const ConnectionPair& pair : pairs_) {
            if (const Connection* const holder = rightful_holder(pair)) {
                add(pair, pair.a->text, pair.is_rail() || holder->is_rail,
                    holder->label.name + " belongs there");
            } else if (pair.is_rail() && !is_one_rack) {
                elsewhere.push_back(pair);
            } else if (pair.is_rail() && !pair.is_equal()) {
                // A switch that has been replaced has a new id, and serves as before.
                add(pair, pair.a->text, property_ == subnet_property, "");
            }
        }
        if (!std::ranges::all_of(elsewhere, &ConnectionPair::is_equal)) compare_sharing(elsewhere);
    }

private:
    /// Another device of the first machine, which is where this one is on the second. Null if none.
    [[nodiscard]] const Connection* rightful_holder(const ConnectionPair& pair) const {
        if (pair.is_equal()) return nullptr;
        const std::vector<std::string> own = split(pair.a->value, '\n');
        for (const std::string& part : split(pair.b->value, '\n')) {
            const auto holder = holders_.find(part);
            if (holder != holders_.end() && std::ranges::count(own, part) == 0)
                return holder->second;
        }
        return nullptr;
    }

    void compare_sharing(const std::vector<ConnectionPair>& rails) {
        result_.gaps.push_back({{}, property_, Obstacle::other_rack});
        std::map<std::string, Votes<std::string>> counterparts;  // by the first machine's value
        for (const ConnectionPair& pair : rails) counterparts[pair.a->value].add(pair.b->value);
        const auto is_usual = [&](const ConnectionPair& pair) {
            return pair.b->value == counterparts.at(pair.a->value).winner();
        };
        std::map<std::string, const ConnectionPair*> first_by_a;
        std::map<std::string, const ConnectionPair*> first_by_b;
        for (const ConnectionPair& pair : rails) {
            if (!is_usual(pair)) continue;
            first_by_a.try_emplace(pair.a->value, &pair);
            first_by_b.try_emplace(pair.b->value, &pair);
        }
        for (const ConnectionPair& pair : rails) {
            if (!is_usual(pair)) {
                const Connection& mate = *first_by_a.at(pair.a->value)->b;
                add(pair, mate.text, true, "it belongs with " + mate.label.name);
            } else if (const ConnectionPair& first = *first_by_b.at(pair.b->value);
                       first.a->value != pair.a->value) {
                add(pair, "another", true, first.b->label.name + " is there too");
            }
        }
    }

    void add(const ConnectionPair& pair, const std::string& wanted, bool is_wrong,
             std::string note) {
        const bool decides_network = property_ == subnet_property || property_ == switch_property;
        const bool alike = wanted == pair.b->text;  // two switches of one name
        SubjectLabel label = pair.b->label;
        label.filtered = false;
        result_.differences.push_back(
            {*pair.key, std::move(label), property_, alike ? pair.a->value : wanted,
             alike ? pair.b->value : pair.b->text, Nature::connection,
             is_wrong && decides_network ? Trend::worse : Trend::other, std::move(note)});
    }

    const std::string& property_;
    Comparison& result_;
    std::vector<ConnectionPair> pairs_;
    std::map<std::string, const Connection*> holders_;  // by value, on the first machine
};

struct Rack {
    std::vector<std::size_t> hosts{};
    Connections usual{};
};

/// The most common value of each device among these members of `hosts`.
Connections usual_connections(const std::vector<const Connections*>& hosts,
                              const std::vector<std::size_t>& members) {
    std::map<SubjectKey, Votes<std::string>> votes;
    for (const std::size_t host : members) {
        for (const auto& [key, one] : *hosts[host]) votes[key].add(one.value);
    }
    std::map<SubjectKey, std::string> winners;
    for (const auto& [key, values] : votes) winners[key] = values.winner();
    Connections usual;
    for (const std::size_t host : members) {
        for (const auto& [key, one] : *hosts[host]) {
            if (one.value == winners.at(key)) usual.try_emplace(key, one);
        }
    }
    return usual;
}

/// `hosts` has null for those that lack the property. A rack is known by the first host that has
/// most of its rails' values, so a stray cable moves no host into another.
std::vector<Rack> find_racks(const std::vector<const Connections*>& hosts) {
    std::unordered_map<std::string, std::size_t> first_host_with;
    KeyedList<Rack> found;
    for (std::size_t host = 0; host < hosts.size(); ++host) {
        if (hosts[host] == nullptr) continue;
        Votes<std::size_t> firsts;
        for (const auto& [key, one] : *hosts[host]) {
            if (one.is_rail) firsts.add(first_host_with.try_emplace(one.value, host).first->second);
        }
        if (!firsts.empty()) found[std::to_string(firsts.winner())].hosts.push_back(host);
    }
    std::vector<Rack> racks = std::move(found).take();
    for (Rack& rack : racks) rack.usual = usual_connections(hosts, rack.hosts);
    return racks;
}

/// Which rails share a value, whatever the values are.
std::string sharing_of(const Connections& connections) {
    std::map<std::string, std::size_t> numbers;
    std::string sharing;
    for (const auto& [key, one] : connections) {
        if (!one.is_rail) continue;
        const std::size_t number = numbers.try_emplace(one.value, numbers.size()).first->second;
        add_to_key(sharing, {key.id, std::to_string(number)});
    }
    return sharing;
}

/// The first rack whose rails share values as those of most hosts do.
const Rack& typical_rack(const std::vector<Rack>& racks) {
    std::unordered_map<std::string, std::size_t> first_rack_with;
    Votes<std::size_t> votes;
    for (std::size_t at = 0; at < racks.size(); ++at) {
        votes.add(first_rack_with.try_emplace(sharing_of(racks[at].usual), at).first->second,
                  racks[at].hosts.size());
    }
    return racks[votes.winner()];
}

/// Nothing tells which of two cablings is meant, so where no majority agrees, each difference says
/// that it may be the other hosts' fault.
void compare_within_rack(const std::string& property, const Rack& rack,
                         const std::vector<const Connections*>& hosts,
                         std::vector<Comparison>& results) {
    std::vector<std::span<Difference>> of_odd_hosts;
    for (const std::size_t host : rack.hosts) {
        std::vector<Difference>& found = results[host].differences;
        const std::size_t before = found.size();
        ConnectionComparer(property, rack.usual, *hosts[host], results[host]).run();
        if (found.size() > before) of_odd_hosts.push_back(std::span(found).subspan(before));
    }
    if (2 * of_odd_hosts.size() < rack.hosts.size()) return;
    for (const std::span<Difference> found : of_odd_hosts) {
        for (Difference& one : found) {
            if (!one.note.empty()) one.note += "; ";
            one.note += "its rack has no majority, so the fault may be another host's";
        }
    }
}

}  // namespace

HostConnections connections_of(const Inventory& inventory) {
    HostConnections connections;
    for (const auto& [key, subject] : inventory) {
        for (const Fact& fact : subject.facts) {
            if (fact.nature != Nature::connection || fact.obstacle || !subject.missed) continue;
            connections[fact.property].emplace(
                key, Connection{subject.label, fact.value, fact.text(), subject.is_rail});
        }
    }
    return connections;
}

void compare_connections(const HostConnections& a, const HostConnections& b, Comparison& result) {
    for (const auto& [property, connections] : a) {
        if (const auto other = b.find(property); other != b.end())
            ConnectionComparer(property, connections, other->second, result).run();
    }
    // A cable in another switch is in another port too.
    std::set<SubjectKey> moved;
    for (const Difference& one : result.differences) {
        if (one.property == switch_property) moved.insert(one.subject);
    }
    std::erase_if(result.differences, [&](const Difference& one) {
        return one.property == switch_port_property && moved.contains(one.subject);
    });
}

std::vector<Comparison> compare_connections_with_racks(const std::vector<HostConnections>& hosts) {
    std::map<std::string, std::vector<const Connections*>> by_property;
    for (std::size_t host = 0; host < hosts.size(); ++host) {
        for (const auto& [property, connections] : hosts[host]) {
            // No two hosts share a port.
            if (property == switch_port_property) continue;
            by_property.try_emplace(property, hosts.size()).first->second[host] = &connections;
        }
    }
    std::vector<Comparison> results(hosts.size());
    for (const auto& [property, connections] : by_property) {
        const std::vector<Rack> racks = find_racks(connections);
        if (racks.empty()) continue;
        const Rack& typical = typical_rack(racks);
        for (const Rack& rack : racks) {
            if (rack.hosts.size() > 1) {
                compare_within_rack(property, rack, connections, results);
                continue;
            }
            Comparison& result = results[rack.hosts[0]];
            ConnectionComparer(property, typical.usual, *connections[rack.hosts[0]], result).run();
            if (racks.size() > 1) result.gaps.push_back({{}, property, Obstacle::other_rack});
        }
    }
    return results;
}

}  // namespace ft
