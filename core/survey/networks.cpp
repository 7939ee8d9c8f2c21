#include "core/survey/networks.hpp"

#include <algorithm>
#include <set>

#include "core/survey/disjoint_sets.hpp"

namespace ft::survey {
namespace {

using Counterparts = Ends<std::vector<std::optional<std::size_t>>>;

/// Nothing unless every port of the smaller host has one, or `in_part`.
template <typename Same>
std::optional<Counterparts> match_ports(const Host& first, const Host& second, Same same,
                                        bool in_part = false) {
    Counterparts found;
    found[0].resize(first.ports.size());
    found[1].resize(second.ports.size());
    std::size_t count = 0;
    for (std::size_t a = 0; a < first.ports.size(); ++a) {
        for (std::size_t b = 0; b < second.ports.size() && !found[0][a]; ++b) {
            if (found[1][b] || !same(a, b)) continue;
            found[0][a] = b;
            found[1][b] = a;
            ++count;
        }
    }
    const std::size_t fewer = std::min(first.ports.size(), second.ports.size());
    return count == fewer || (in_part && 2 * count > fewer) ? std::optional(found) : std::nullopt;
}

}  // namespace

/// The ports of both ends, numbered in one row, in their networks.
class Networks::JoinedPorts {
public:
    JoinedPorts(const Ends<const Host*>& hosts, const Meeting& meeting)
        : first_count_(hosts[0]->ports.size()),
          sets_(first_count_ + hosts[1]->ports.size()),
          networks_(first_count_ + hosts[1]->ports.size()) {
        const bool all_nics_meet = hosts[0]->all_nics_meet();
        for (const auto& [ports, by_router] : meeting.contacts) {
            sets_.join(ports[0], first_count_ + ports[1]);
            if (all_nics_meet) sets_.join(ports[0], meeting.contacts.front().ports[0]);
        }
        for (const std::size_t end : both_ends) {
            for (std::size_t port = 0; port < hosts[end]->ports.size(); ++port) {
                Counts& network = networks_[number_of(end, port)];
                ++network.ports[end];
                network.rails[end] += hosts[end]->ports[port].is_rail ? 1U : 0U;
            }
        }
    }

    struct Counts {
        Ends<std::size_t> ports{};
        Ends<std::size_t> rails{};

        [[nodiscard]] std::size_t width() const { return std::max(ports[0], ports[1]); }
        [[nodiscard]] bool is_candidate() const { return rails[0] > 0 && rails[1] > 0; }
        [[nodiscard]] bool is_one_port() const { return ports[0] == 0 || ports[1] == 0; }
    };

    [[nodiscard]] std::size_t number_of(std::size_t end, std::size_t port) const {
        return sets_.set_of(end * first_count_ + port);
    }
    [[nodiscard]] const Counts& around(std::size_t end, std::size_t port) const {
        return networks_[number_of(end, port)];
    }

    [[nodiscard]] std::size_t usual_width() const {
        std::vector<std::size_t> widths;
        for (const Counts& network : networks_) {
            if (network.is_candidate())
                widths.insert(widths.end(), network.rails[0] + network.rails[1], network.width());
        }
        std::ranges::sort(widths);
        return widths.empty() ? 1 : widths[widths.size() / 2];
    }

    /// The rails that met nobody, on the host that has fewer such. Each may belong anywhere.
    [[nodiscard]] std::size_t lost_rails() const {
        Ends<std::size_t> lost{};
        for (const Counts& network : networks_) {
            for (const std::size_t end : both_ends)
                lost[end] += network.is_one_port() ? network.rails[end] : 0;
        }
        return std::min(lost[0], lost[1]);
    }

private:
    std::size_t first_count_;
    DisjointSets sets_;
    std::vector<Counts> networks_;
};

Counterparts counterparts_of(const Host& first, const Host& second) {
    const auto same_address = [&](std::size_t a, std::size_t b) {
        return !first.ports[a].pci.empty() && first.ports[a].pci == second.ports[b].pci;
    };
    const auto same_role = [&](std::size_t a, std::size_t b) {
        return first.ports[a].is_rail == second.ports[b].is_rail;
    };
    // On another model of host, mlx5_1 may be a rail here and the storage card there.
    const auto same_name = [&](std::size_t a, std::size_t b) {
        return first.ports[a].name == second.ports[b].name &&
               (first.ports[a].pci.empty() || same_role(a, b));
    };
    const auto same_subnet = [&](std::size_t a, std::size_t b) {
        return same_role(a, b) && share_subnet(first.ports[a], second.ports[b]);
    };
    if (auto found = match_ports(first, second, same_address)) return *found;
    if (auto found = match_ports(first, second, same_name)) return *found;
    // Each host may have lost another port.
    if (auto found = match_ports(first, second, same_address, true)) return *found;
    if (auto found = match_ports(first, second, same_subnet)) return *found;
    if (auto found = match_ports(first, second, same_role, true)) return *found;
    return match_ports(first, second, std::equal_to()).value();
}

Networks::Networks(const Host& first, const Host& second, const Meeting& meeting)
    : hosts_{&first, &second},
      counterparts_(counterparts_of(first, second)),
      met_(first.ports.size() * second.ports.size()) {
    const JoinedPorts joined(hosts_, meeting);
    usual_width_ = joined.usual_width();
    const std::size_t lost = joined.lost_rails();
    for (const std::size_t end : both_ends) {
        for (std::size_t port = 0; port < hosts_[end]->ports.size(); ++port) {
            const auto& network = joined.around(end, port);
            const bool is_rails = network.is_candidate() &&
                                  2 * (network.width() + lost) > usual_width_ &&
                                  network.width() < 2 * (usual_width_ + lost);
            widths_[end].push_back(network.ports[end]);
            reached_[end].push_back(network.is_one_port() ? Reached::nobody
                                    : is_rails            ? Reached::rails_by_router
                                                          : Reached::other_network);
        }
    }
    for (const auto& [ports, by_router] : meeting.contacts) {
        met_[ports[0] * second.ports.size() + ports[1]] = true;
        for (const std::size_t end : both_ends) {
            if (!by_router && reached(end, ports[end]) == Reached::rails_by_router &&
                hosts_[1 - end]->ports[ports[1 - end]].is_rail)
                reached_[end][ports[end]] = Reached::rails;
        }
    }
    if (meeting.sight == Sight::all) find_wiring(meeting, joined);
}

void Networks::find_wiring(const Meeting& meeting, const JoinedPorts& joined) {
    Wiring wiring;
    std::set<std::size_t> rails;
    std::set<std::size_t> networks;
    for (const auto& [ports, by_router] : meeting.contacts) {
        if (!is_on_rails(0, ports[0]) || !hosts_[0]->ports[ports[0]].is_rail ||
            !hosts_[1]->ports[ports[1]].is_rail)
            continue;
        wiring.routed |= by_router && is_in_place(0, ports[0]) && is_in_place(1, ports[1]);
        rails.insert(ports[0]);
        networks.insert(joined.number_of(0, ports[0]));
    }
    wiring.isolated = networks.size() > 1;
    // One working rail of several does not show whether they are joined.
    if (rails.size() > 1 ||
        (rails.size() == 1 && std::ranges::count(hosts_[0]->ports, true, &Port::is_rail) == 1))
        wiring_ = wiring;
}

bool Networks::is_in_place(std::size_t end, std::size_t port) const {
    const auto other = counterpart(end, port);
    if (other && have_met(pair_from(end, port, *other))) return true;
    return reached(end, port) != Reached::nobody &&
           (!other || reached(1 - end, *other) == Reached::nobody);
}

}  // namespace ft::survey
