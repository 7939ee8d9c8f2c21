#include "core/survey/measuring.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "core/survey/networks.hpp"
#include "core/survey/twins.hpp"
#include "topo/base/text.hpp"

namespace ft::survey {
namespace {

using Counters = std::vector<Counter>;

/// The interface that has counted half of `bytes` or more, if `meant` has not. Otherwise empty.
std::string detour_of(const Counters& before, const Counters& after, std::uint32_t Counter::*count,
                      const std::string& meant, std::uint64_t bytes) {
    std::string detour;
    for (const Counter& now : after) {
        const auto then = std::ranges::find(before, now.interface, &Counter::interface);
        if (then == before.end() || bytes == 0 || now.*count - (*then).*count < bytes / 2) continue;
        if (now.interface == meant) return {};
        detour = now.interface;
    }
    return detour;
}

class RailMeter {
public:
    RailMeter(Parties& parties, MeetingRecord& record,
              const std::optional<Ends<std::vector<std::string>>>& interfaces,
              const Progress& progress)
        : parties_(parties),
          hosts_(record.hosts),
          meeting_(record.meeting),
          networks_(hosts_[0], hosts_[1], meeting_),
          interfaces_(interfaces),
          progress_(progress) {}

    void run() {
        const std::vector<PortPair> pairs = pairs_to_measure();
        for (std::size_t at = 0; at < pairs.size(); ++at)
            measure_alone(pairs[at], fmt::format("{} of {}", at + 1, pairs.size()));
        for (const Measurement& done : meeting_.alone) {
            for (const std::size_t end : both_ends) {
                if (done.is_on_course())
                    twins_.add(hosts_[end].ports[done.ports[end]], done.gbps());
            }
        }
        const std::vector<Measurement> first = meeting_.alone;
        for (const Measurement& done : first) {
            if (is_low(done)) find_slow_end(done, first);
        }
        measure_together(first);
    }

private:
    [[nodiscard]] std::vector<PortPair> pairs_to_measure() const {
        std::vector<PortPair> pairs;
        Ends<std::set<std::size_t>> taken;
        // Counterparts come first, then two that are both left, then one that is left.
        for (const int pass : {0, 1, 2}) {
            for (const auto& [ports, by_router] : meeting_.contacts) {
                const int left = static_cast<int>(!taken[0].contains(ports[0])) +
                                 static_cast<int>(!taken[1].contains(ports[1]));
                const bool fits =
                    pass == 0 ? networks_.counterpart(0, ports[0]) == ports[1] : left == 3 - pass;
                if (!fits || !networks_.is_on_rails(0, ports[0])) continue;
                pairs.push_back(ports);
                for (const std::size_t end : both_ends) taken[end].insert(ports[end]);
            }
        }
        return pairs;
    }

    std::vector<Measurement> measure(const std::vector<PortPair>& pairs) {
        std::vector<Measurement> all;
        for (const PortPair ports : pairs) all.push_back({ports});
        for (const std::size_t end : both_ends) {
            std::vector<PortPair> own_first;
            for (const PortPair ports : pairs) own_first.push_back({ports[end], ports[1 - end]});
            const auto readings = parties_.ask<std::vector<Reading>>(end, Step::read, own_first);
            require_fit(readings.size() == pairs.size());
            for (std::size_t at = 0; at < all.size(); ++at) all[at].readings[end] = readings[at];
            if (all.size() == 1 && !readings[0].failure.empty()) break;
        }
        return all;
    }

    /// Some drivers bring their counters up to date only every 2 s, so the first detour is believed
    /// only after that time.
    void find_detours(Measurement& done, const Ends<Counters>& before) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2200);
        for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
            const auto after = parties_.ask_both<Counters>(Step::count_bytes);
            for (const std::size_t end : both_ends) {
                const std::string& meant = interfaces_.value()[end][done.ports[end]];
                done.left_by[end] = detour_of(before[end], after[end], &Counter::sent_bytes, meant,
                                              done.readings[1 - end].bytes);
                done.arrived_by[end] = detour_of(before[end], after[end], &Counter::received_bytes,
                                                 meant, done.readings[end].bytes);
            }
            if (done.is_on_course() || has_seen_detour_) return;
            has_seen_detour_ = std::chrono::steady_clock::now() > deadline;
        }
    }

    Measurement measure_alone(PortPair ports, const std::string& occasion) {
        const auto before =
            interfaces_ ? parties_.ask_both<Counters>(Step::count_bytes) : Ends<Counters>();
        Measurement done = measure({ports}).front();
        if (interfaces_ && done.worse().failure.empty()) find_detours(done, before);
        meeting_.alone.push_back(done);
        progress_(fmt::format(
            "{} with {} ({}): {}", hosts_[0].ports[ports[0]].name, hosts_[1].ports[ports[1]].name,
            occasion,
            done.worse().failure.empty() ? rate_text(done.gbps()) : done.worse().failure));
        return done;
    }

    bool is_low(const Measurement& done) {
        return done.is_on_course() && std::ranges::any_of(both_ends, [&](std::size_t end) {
                   return twins_.is_low(hosts_[end].ports[done.ports[end]], done.gbps());
               });
    }

    void find_slow_end(const Measurement& low, const std::vector<Measurement>& first) {
        // A busy host can stall a sound rail once.
        if (!low.worse().is_corrupt && !is_low(measure_alone(low.ports, "again"))) return;
        for (const std::size_t end : both_ends) {
            const auto with_partner_of = [&](const Measurement& other) {
                return pair_from(end, low.ports[end], other.ports[1 - end]);
            };
            const auto good = std::ranges::find_if(first, [&](const Measurement& other) {
                return other.is_on_course() && !is_low(other) &&
                       (networks_.have_met(with_partner_of(other)) || hosts_[0].all_nics_meet());
            });
            if (good != first.end()) measure_alone(with_partner_of(*good), "a second partner");
        }
    }

    void measure_together(const std::vector<Measurement>& first) {
        std::vector<PortPair> pairs;
        Ends<std::set<std::size_t>> taken;
        for (const Measurement& done : first) {
            if (!done.is_on_course() || done.gbps() <= 0 || taken[0].contains(done.ports[0]) ||
                taken[1].contains(done.ports[1]))
                continue;
            pairs.push_back(done.ports);
            for (const std::size_t end : both_ends) taken[end].insert(done.ports[end]);
        }
        if (pairs.size() < 2) return;
        meeting_.together = measure(pairs);
        double sum = 0;
        for (const Measurement& done : meeting_.together) sum += done.gbps();
        progress_(fmt::format("{} together: {}", counted(pairs.size(), "rail"), rate_text(sum)));
    }

    Parties& parties_;
    const Ends<Host>& hosts_;
    Meeting& meeting_;
    Networks networks_;
    const std::optional<Ends<std::vector<std::string>>>& interfaces_;
    const Progress& progress_;
    Twins twins_;
    bool has_seen_detour_ = false;
};

}  // namespace

void measure_rails(Parties& parties, MeetingRecord& record,
                   const std::optional<Ends<std::vector<std::string>>>& interfaces,
                   const Progress& progress) {
    RailMeter(parties, record, interfaces, progress).run();
}

}  // namespace ft::survey
