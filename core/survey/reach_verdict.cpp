#include "core/survey/reach_verdict.hpp"

#include <fmt/format.h>

#include "core/survey/disjoint_sets.hpp"
#include "core/survey/networks.hpp"
#include "topo/base/text.hpp"

namespace ft::survey {
namespace {

/// The first of each host's ports, where all are numbered in one row, and then their count.
std::vector<std::size_t> first_numbers(const Observations& seen) {
    std::vector<std::size_t> first{0};
    for (const Host& host : seen.hosts) first.push_back(first.back() + host.ports.size());
    return first;
}

class ReachJudge {
public:
    ReachJudge(const Observations& seen, SurveyVerdict& verdict)
        : seen_(seen),
          verdict_(verdict),
          first_(first_numbers(seen)),
          groups_(first_.back()),
          notes_(first_.back()) {}

    void run() {
        for (const Meeting& meeting : seen_.meetings) {
            if (meeting.sight != Sight::none) take_in(meeting);
        }
        blame_groups();
        for (std::size_t host = 0; host < seen_.hosts.size(); ++host) {
            for (std::size_t port = 0; port < seen_.hosts[host].ports.size(); ++port)
                judge_port(host, port);
        }
        warn_of_fewer_rails();
        warn_of_odd_pairs();
        if (wiring_votes_ > 0) verdict_.wiring = {is_routed_, 2 * isolated_votes_ > wiring_votes_};
    }

private:
    /// One end of two counterparts that have not met.
    struct Stray {
        std::size_t host;
        std::size_t port;
        std::string reaches;  ///< The names of the other host's ports that it met.
        bool looks_right;     ///< By the evidence of this meeting alone.
    };

    struct Notes {
        const std::string* fault = nullptr;
        bool is_rail_elsewhere = false;  ///< It is down, and its counterpart is a rail.
        bool was_tried = false;
        bool has_met = false;
        bool has_counterpart = false;
        // These are kept with the port that names a group.
        bool is_outvoted = false;
        const Stray* blame = nullptr;
        bool is_either_end = false;
    };

    [[nodiscard]] std::size_t number_of(const Stray& stray) const {
        return first_[stray.host] + stray.port;
    }
    Notes& group_of(const Stray& stray) { return notes_[groups_.set_of(number_of(stray))]; }
    [[nodiscard]] const Port& port_of(const Stray& stray) const {
        return seen_.hosts[stray.host].ports[stray.port];
    }

    [[nodiscard]] bool is_taken_for_rail(std::size_t host, std::size_t port) const {
        return seen_.hosts[host].ports[port].is_rail ||
               notes_[first_[host] + port].is_rail_elsewhere;
    }

    [[nodiscard]] Stray stray_of(const Meeting& meeting, const Networks& networks, std::size_t end,
                                 std::size_t port) const {
        const std::vector<Port>& others = seen_.hosts[meeting.hosts[1 - end]].ports;
        std::vector<std::string> names;
        for (std::size_t other = 0; other < others.size(); ++other) {
            if (networks.have_met(pair_from(end, port, other))) names.push_back(others[other].name);
        }
        const bool is_rail = seen_.hosts[meeting.hosts[end]].ports[port].is_rail;
        return {meeting.hosts[end], port, in_words(names),
                !names.empty() && networks.is_on_rails(end, port) == is_rail &&
                    !(is_rail && networks.is_crowded(end, port))};
    }

    void take_in(const Meeting& meeting) {
        const Networks networks(seen_.hosts[meeting.hosts[0]], seen_.hosts[meeting.hosts[1]],
                                meeting);
        for (const std::size_t end : both_ends) {
            for (std::size_t port = 0; port < meeting.faults[end].size(); ++port)
                take_in_port(meeting, networks, end, port);
        }
        if (const auto wiring = networks.wiring()) {
            ++wiring_votes_;
            isolated_votes_ += wiring->isolated ? 1U : 0U;
            is_routed_ = is_routed_ || wiring->routed;
        }
    }

    void take_in_port(const Meeting& meeting, const Networks& networks, std::size_t end,
                      std::size_t port) {
        const std::size_t host = meeting.hosts[end];
        Notes& notes = notes_[first_[host] + port];
        const auto other = networks.counterpart(end, port);
        if (!meeting.faults[end][port].empty()) {
            notes.fault = &meeting.faults[end][port];
            notes.is_rail_elsewhere |=
                other && seen_.hosts[meeting.hosts[1 - end]].ports[*other].is_rail;
            return;
        }
        notes.was_tried = true;
        notes.has_met = notes.has_met || networks.reached(end, port) != Reached::nobody;
        notes.has_counterpart = notes.has_counterpart || other;
        // Where only counterparts were tried, a side NIC may meet the rails all the same.
        if (networks.is_in_place(end, port) &&
            (meeting.sight == Sight::all || networks.is_on_rails(end, port))) {
            PortVerdict& found = verdict_.ports[host][port];
            found.reached = std::max(found.reached, networks.reached(end, port));
        }
        if (end != 0 || !other || !meeting.faults[1][*other].empty()) return;
        if (networks.have_met({port, *other})) {
            groups_.join(first_[host] + port, first_[meeting.hosts[1]] + *other);
        } else {
            strays_.push_back(
                {stray_of(meeting, networks, 0, port), stray_of(meeting, networks, 1, *other)});
        }
    }

    /// The end whose group is smaller, or on a tie the only one that looks wrong.
    [[nodiscard]] std::optional<std::size_t> weaker_end(const Ends<Stray>& pair) const {
        const auto strength = [&](const Stray& stray) {
            return std::pair(groups_.size_around(number_of(stray)), stray.looks_right);
        };
        if (groups_.set_of(number_of(pair[0])) == groups_.set_of(number_of(pair[1])) ||
            strength(pair[0]) == strength(pair[1]))
            return std::nullopt;
        return strength(pair[0]) < strength(pair[1]) ? 0 : 1;
    }

    /// A group that is outvoted itself has no say about another.
    void blame_groups() {
        for (const Ends<Stray>& pair : strays_) {
            if (const auto end = weaker_end(pair)) group_of(pair[*end]).is_outvoted = true;
        }
        for (const Ends<Stray>& pair : strays_) {
            const auto end = weaker_end(pair);
            if (end && !group_of(pair[1 - *end]).is_outvoted) blame(pair[*end], false);
            if (end || &group_of(pair[0]) == &group_of(pair[1]) || group_of(pair[0]).is_outvoted ||
                group_of(pair[1]).is_outvoted)
                continue;
            for (const Stray& stray : pair) blame(stray, true);
        }
    }

    void blame(const Stray& stray, bool is_either_end) {
        Notes& group = group_of(stray);
        if (group.blame == nullptr || group.blame->reaches.empty()) group.blame = &stray;
        group.is_either_end = is_either_end;
    }

    void judge_port(std::size_t host, std::size_t port) {
        const Notes& notes = notes_[first_[host] + port];
        const Notes& group = notes_[groups_.set_of(first_[host] + port)];
        PortVerdict& found = verdict_.ports[host][port];
        if (group.blame != nullptr) found.reached = Reached::not_tried;
        found.is_rail = found.reached == Reached::rails ||
                        (is_taken_for_rail(host, port) && found.reached != Reached::other_network);
        const auto add = [&](FindingKind kind, std::string what) {
            verdict_.add(
                {kind, host, port, std::move(what), is_fault(kind) && group.is_either_end});
        };
        if (!found.is_rail) {
            if (is_taken_for_rail(host, port))
                add(FindingKind::not_a_rail,
                    "it looks like a rail, but reaches only another network, so it is a side NIC");
        } else if (notes.fault != nullptr) {
            verdict_.add({FindingKind::down, host, port, *notes.fault});
        } else if (notes.was_tried && !notes.has_met && !notes.has_counterpart) {
            verdict_.add({FindingKind::dead, host, port,
                          "it reaches no NIC, and the other hosts have none in its slot", true});
        } else if (notes.was_tried && !notes.has_met && group.blame != nullptr) {
            add(FindingKind::dead, "its link is up, but it reaches no other host");
        } else if (group.blame != nullptr) {
            add(FindingKind::miscabled, miscabling_text(*group.blame));
        } else if (notes.was_tried && !notes.has_met) {
            add(FindingKind::untested,
                "it could not be tested, since the other hosts' NICs in its slot are faulty");
        }
        // A plan sees for itself when a port is up, and a limit that kept it closed is no fault of
        // its link.
        if (found.is_faulty)
            found.reached = notes.fault != nullptr ? Reached::not_tried : Reached::nobody;
    }

    [[nodiscard]] std::string miscabling_text(const Stray& stray) const {
        if (stray.reaches.empty()) {
            return fmt::format("it is cut off: it reaches only {}",
                               counted(groups_.size_around(number_of(stray)) - 1, "other host"));
        }
        return fmt::format(
            "its cable leads to the wrong switch: it reaches other hosts' {}, but not their NIC "
            "in its own slot",
            stray.reaches);
    }

    void warn_of_fewer_rails() {
        const auto rails_of = [&](std::size_t host) {
            return static_cast<std::size_t>(
                std::ranges::count(verdict_.ports[host], true, &PortVerdict::is_rail));
        };
        std::vector<std::optional<std::size_t>> fewest_of_partners(seen_.hosts.size());
        for (const Meeting& meeting : seen_.meetings) {
            if (meeting.sight == Sight::none) continue;
            for (const std::size_t end : both_ends) {
                const std::size_t rails = rails_of(meeting.hosts[1 - end]);
                auto& fewest = fewest_of_partners[meeting.hosts[end]];
                fewest = std::min(fewest.value_or(rails), rails);
            }
        }
        for (std::size_t host = 0; host < seen_.hosts.size(); ++host) {
            const std::size_t fewest = fewest_of_partners[host].value_or(0);
            if (rails_of(host) >= fewest) continue;
            verdict_.add({FindingKind::fewer_rails, host, std::nullopt,
                          fmt::format("it has {}, and the hosts that it met have {}; a NIC may be "
                                      "gone, or lack its address",
                                      counted(rails_of(host), "rail"), fewest)});
        }
    }

    void warn_of_odd_pairs() {
        for (const auto& [first, second] : strays_) {
            if (&group_of(first) != &group_of(second) ||
                !verdict_.ports[first.host][first.port].is_rail)
                continue;
            verdict_.add({FindingKind::unreliable, first.host, first.port,
                          fmt::format("it does not reach {} of {}, though both reach other hosts",
                                      port_of(second).name, seen_.hosts[second.host].name)});
        }
    }

    const Observations& seen_;
    SurveyVerdict& verdict_;
    std::vector<std::size_t> first_;
    DisjointSets groups_;
    std::vector<Notes> notes_;  // by port
    std::vector<Ends<Stray>> strays_;
    std::size_t wiring_votes_ = 0;
    std::size_t isolated_votes_ = 0;
    bool is_routed_ = false;
};

}  // namespace

void judge_reach(const Observations& seen, SurveyVerdict& verdict) {
    ReachJudge(seen, verdict).run();
}

}  // namespace ft::survey
