#include "core/survey/rate_verdict.hpp"

#include <map>

#include "core/survey/networks.hpp"
#include "core/survey/twins.hpp"
#include "topo/base/text.hpp"
#include "topo/model/pcie_link.hpp"

namespace ft::survey {
namespace {

double gbps_of(const PcieLink& link) { return rate_of(link).value_or(Bandwidth()).in_gbps(); }

class RateJudge {
public:
    RateJudge(const Observations& seen, SurveyVerdict& verdict) : seen_(seen), verdict_(verdict) {}

    void run() {
        for (const Meeting& meeting : seen_.meetings) {
            find_detours(meeting);
            for_each_end(meeting, meeting.alone, [&](const End& end) { take_in(end); });
            for_each_end(meeting, meeting.together, [&](const End& end) {
                auto& best = found(end.own).together_gbps;
                best = std::max(best.value_or(0), end.measurement.gbps());
                take_in(end);  // what it carried beside the others, it can carry alone
            });
        }
        for_each_rail([&](Place place) {
            const PortVerdict& rail = found(place);
            alone_.add(port(place), rail.gbps.value_or(0));
            together_.add(port(place), rail.together_gbps.value_or(0));
            links_.add(port(place), gbps_of(rail.accelerator_link));
        });
        blame_slow_ports();
        for (const End& end : failed_) report_unexplained_failure(end);
        for_each_rail([&](Place place) { warn_of(place); });
        compare_with_calculated();
    }

private:
    using Place = std::pair<std::size_t, std::size_t>;  // a host and its port

    /// A measurement as one of its ends sees it.
    struct End {
        Place own;
        Place other;
        const Measurement& measurement;
        std::size_t number;
    };

    [[nodiscard]] const Port& port(Place place) const {
        return seen_.hosts[place.first].ports[place.second];
    }
    PortVerdict& found(Place place) { return verdict_.ports[place.first][place.second]; }
    void add(FindingKind kind, Place place, std::string what, bool is_either_end = false) {
        verdict_.add({kind, place.first, place.second, std::move(what), is_either_end});
    }

    template <typename Visit>
    static void for_each_end(const Meeting& meeting, const std::vector<Measurement>& list,
                             Visit visit) {
        for (const Measurement& done : list) {
            if (!done.is_on_course()) continue;
            const Ends<Place> places{Place(meeting.hosts[0], done.ports[0]),
                                     Place(meeting.hosts[1], done.ports[1])};
            for (const std::size_t end : both_ends)
                visit(End{places[end], places[1 - end], done, end});
        }
    }

    template <typename Visit>
    void for_each_rail(Visit visit) {
        for (std::size_t host = 0; host < seen_.hosts.size(); ++host) {
            for (std::size_t at = 0; at < seen_.hosts[host].ports.size(); ++at) {
                if (verdict_.ports[host][at].is_rail) visit(Place(host, at));
            }
        }
    }

    /// Whether the routes between two ports are meant to keep to those ports.
    [[nodiscard]] bool is_meant_to_meet(const Meeting& meeting, PortPair ports) const {
        const Host& first = seen_.hosts[meeting.hosts[0]];
        const Host& second = seen_.hosts[meeting.hosts[1]];
        return share_subnet(first.ports[ports[0]], second.ports[ports[1]]) ||
               counterparts_of(first, second)[0][ports[0]] == ports[1];
    }

    /// Bytes that left by the wrong port may also arrive by the wrong one.
    void find_detours(const Meeting& meeting) {
        for (const Measurement& done : meeting.alone) {
            if (done.is_on_course() || !is_meant_to_meet(meeting, done.ports)) continue;
            for (const std::size_t end : both_ends) {
                const Place place(meeting.hosts[end], done.ports[end]);
                if (!done.left_by[end].empty()) {
                    add(FindingKind::detour, place,
                        fmt::format("its bytes leave by {}. Give each NIC a subnet of its own, or "
                                    "a routing rule for its address (ip rule add from ADDRESS)",
                                    done.left_by[end]));
                } else if (!done.arrived_by[end].empty() && done.left_by[1 - end].empty()) {
                    add(FindingKind::detour, place,
                        fmt::format("its bytes arrive by {}. Let each NIC answer ARP only for its "
                                    "own address (sysctl net.ipv4.conf.all.arp_ignore=1)",
                                    done.arrived_by[end]));
                }
            }
        }
    }

    void take_in(const End& end) {
        if (!end.measurement.worse().failure.empty()) failed_.push_back(end);
        PortVerdict& own = found(end.own);
        own.gbps = std::max(own.gbps.value_or(0), end.measurement.gbps());
        const PcieLink& link = end.measurement.readings[end.number].accelerator_link;
        if (gbps_of(link) > gbps_of(own.accelerator_link)) own.accelerator_link = link;
    }

    bool is_low(Place place) { return alone_.is_low(port(place), found(place).gbps.value_or(0)); }

    /// The measurements of a large site outgrow the processor's caches, so only those of hosts with
    /// a low port are read again.
    std::vector<End> ends_of(const std::vector<Place>& low) {
        std::vector<bool> is_wanted(seen_.hosts.size());
        for (const Place& place : low) is_wanted[place.first] = true;
        std::vector<End> ends;
        for (const Meeting& meeting : seen_.meetings) {
            if (!is_wanted[meeting.hosts[0]] && !is_wanted[meeting.hosts[1]]) continue;
            for_each_end(meeting, meeting.alone, [&](const End& end) {
                if (is_low(end.own)) ends.push_back(end);
            });
        }
        return ends;
    }

    void blame_slow_ports() {
        std::vector<Place> low;
        for_each_rail([&](Place place) {
            if (found(place).gbps && is_low(place)) low.push_back(place);
        });
        const std::vector<End> ends = ends_of(low);
        for (const End& end : ends) {
            if (!alone_.is_low(port(end.own), found(end.other).gbps.value_or(0))) blame(end, false);
        }
        std::vector<End> undecided;
        const auto is_suspect = [&](Place place) {
            return is_low(place) && !found(place).is_slow && !found(place).is_faulty;
        };
        for (const End& end : ends) {
            if (is_suspect(end.own) && is_suspect(end.other)) undecided.push_back(end);
        }
        for (const End& end : undecided) blame(end, true);
        // What is left was held back by its partners, so its own rate is unknown.
        for (const Place& place : low) {
            PortVerdict& rail = found(place);
            if (rail.is_slow) continue;
            rail.gbps = rail.together_gbps = std::nullopt;
            add(FindingKind::untested, place,
                "its rate could not be measured, since each of its partners was slower");
        }
    }

    void blame(const End& end, bool is_either_end) {
        PortVerdict& own = found(end.own);
        if (own.is_faulty) return;
        const Reading& worse = end.measurement.worse();
        own.is_slow = true;
        if (own.gbps <= 0) {
            own.reached = Reached::nobody;
            add(worse.is_corrupt ? FindingKind::corrupt : FindingKind::dead, end.own,
                worse.is_corrupt
                    ? "it corrupts data: what arrived differs from what was sent"
                    : "it reaches others, but moves no data; check that the MTU is the same along "
                      "the way. The transfer said: " +
                          worse.failure,
                is_either_end);
        } else if (port(end.own).is_rail) {
            const std::string link = slow_link_text(end.own);
            add(FindingKind::slow, end.own,
                fmt::format("it carries {}, and NICs like it carry {}{}", rate_text(*own.gbps),
                            rate_text(alone_.usual_gbps(port(end.own))),
                            link.empty() ? "" : "; " + link),
                is_either_end);
        }
    }

    /// Wrong bytes are never excused.
    void report_unexplained_failure(const End& end) {
        const Reading& worse = end.measurement.worse();
        if (found(end.own).is_faulty || found(end.other).is_faulty) return;
        const std::string what =
            fmt::format("a transfer with {} of {} failed: {}", port(end.other).name,
                        seen_.hosts[end.other.first].name, worse.failure);
        if (worse.is_corrupt) {
            for (const Place& place : {end.own, end.other}) {
                found(place).reached = Reached::nobody;
                add(FindingKind::corrupt, place, worse.failure, true);
            }
        } else if (end.number == 0) {
            add(FindingKind::unreliable, end.own, what);
        }
    }

    /// Empty unless the port's accelerator has a slower link than those of its twins.
    std::string slow_link_text(Place place) {
        const PcieLink& link = found(place).accelerator_link;
        const double gbps = gbps_of(link);
        if (gbps <= 0 || !links_.is_low(port(place), gbps)) return {};
        return fmt::format("under load its GPU {} runs at {}, and the other GPUs at {}",
                           port(place).accelerator, pcie_text(link),
                           rate_text(links_.usual_gbps(port(place))));
    }

    void warn_of(Place place) {
        const PortVerdict& rail = found(place);
        if (std::string link = slow_link_text(place); !link.empty())
            add(FindingKind::slow_accelerator, place, std::move(link));
        if (!port(place).why_host_memory.empty()) {
            add(FindingKind::host_memory, place,
                "it was measured from host memory, not its GPU's: " + port(place).why_host_memory);
        }
        if (rail.together_gbps > 0 && !rail.is_slow &&
            together_.is_low(port(place), *rail.together_gbps)) {
            add(FindingKind::slow_together, place,
                fmt::format(
                    "when all rails send it carries {}, and NICs like it carry {}; it may share a "
                    "link",
                    rate_text(*rail.together_gbps), rate_text(together_.usual_gbps(port(place)))));
        }
    }

    /// Healthy hosts miss the calculated rate, so this only warns, once for each kind of port.
    void compare_with_calculated() {
        std::map<std::string, Place> kinds;
        for_each_rail([&](Place place) {
            const Port& own = port(place);
            if (found(place).gbps && !found(place).is_slow && own.calculated_gbps &&
                is_much_slower(alone_.usual_gbps(own), *own.calculated_gbps))
                kinds.try_emplace(own.kind, place);
        });
        for (const auto& [kind, place] : kinds) {
            const Port& own = port(place);
            verdict_.add(
                {FindingKind::under_calculated, std::nullopt, std::nullopt,
                 fmt::format("{} and NICs like it carry {}, where their links allow {}. If "
                             "that is too little, run `fabtopo doctor`",
                             own.name, rate_text(alone_.usual_gbps(own)),
                             rate_text(own.calculated_gbps.value()))});
        }
    }

    const Observations& seen_;
    SurveyVerdict& verdict_;
    std::vector<End> failed_;
    Twins alone_;
    Twins together_;
    Twins links_;  // the PCIe links of the ports' accelerators
};

}  // namespace

void judge_rates(const Observations& seen, SurveyVerdict& verdict) {
    RateJudge(seen, verdict).run();
}

}  // namespace ft::survey
