// A sender, its peer and the network between them, on a clock of their own. It drives a stripe as
// an engine does, and notes each breach of the stripe's promises.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>

#include <fmt/format.h>
#include <fabtopo/stripe.hpp>

namespace ft::test {

/// NICs 0 to `nics` - 1, of which those in `rails` are rails and the others backups.
inline std::string offer_of(const std::vector<std::size_t>& rails, std::size_t nics = 0,
                            const std::string& wiring = "unknown", int subnet_base = -1) {
    std::string lists[2];
    for (std::size_t id = 0; id < nics || id <= (rails.empty() ? 0 : rails.back()); ++id) {
        const bool is_rail = std::ranges::count(rails, id) > 0;
        if (!is_rail && id >= nics) continue;
        std::string& list = lists[is_rail ? 0 : 1];
        list += fmt::format(
            R"({}{{"id":{},"network":"roce","gbps":400{}{}}})", list.empty() ? "" : ",", id,
            subnet_base < 0 ? "" : fmt::format(R"(,"subnet":"10.{}.{}.0/24")", subnet_base, id),
            is_rail ? "" : R"(,"cost":3)");
    }
    return fmt::format(R"({{"format":1,"kind":"offer","wiring":"{}","rails":[{}],"backups":[{}]}})",
                       wiring, lists[0], lists[1]);
}

class SimulatedNetwork {
public:
    static constexpr std::size_t block = 4096;
    static constexpr double forever = 1e9;

    /// How a pair of NICs behaves now.
    struct Wire {
        double mbps = 400;     ///< At 0 it holds all back, and delivers it when it works again.
        bool fails = false;    ///< Writes end with an error, and may land later all the same.
        bool refuses = false;  ///< The provider takes none.
        bool passes_probes = false;  ///< Even at 0 Mb/s.
    };

    SimulatedNetwork(const std::string& local, const std::string& remote) : stripe(local, remote) {}

    void add(std::size_t length) {
        transfers_.push_back({std::vector<bool>((length + block - 1) / block), length});
        stripe.add(&transfers_.back(), first_offset, length);
    }

    /// Until all transfers are done or that time has come. Returns the seconds that it took.
    double run(double until = forever) {
        const double start = now;
        while (done < transfers_.size() && now < until) {
            const double wake = follow_stripe();
            if (done == transfers_.size()) break;
            now = std::min({wake, next_event(), until, now + 0.05});
            move_wires();
        }
        return now - start;
    }

    double transfer(std::size_t length) {
        add(length);
        return run(now + 100);
    }

    /// Lets all that is still on a wire arrive.
    void drain() {
        wire = [](std::size_t, std::size_t) { return Wire{1e9}; };
        while (next_event() < forever) {
            now = next_event();
            move_wires();
        }
    }

    fabtopo_cxx::Stripe stripe;
    std::function<Wire(std::size_t, std::size_t)> wire = [](std::size_t, std::size_t) {
        return Wire();
    };
    double latency = 20e-6;
    double fence_time = 2e-3;
    std::function<bool()> fence_fails = [] { return false; };

    double now = 1000;  ///< In seconds.
    std::size_t done = 0;
    std::size_t fences = 0;
    std::size_t timeouts = 0;
    std::size_t written_bytes = 0;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> landed_bytes;
    std::vector<std::string> breaches;

private:
    static constexpr std::size_t first_offset = 12345;

    struct Transfer {
        std::vector<bool> has_landed;
        std::size_t length;
        bool is_done = false;
    };
    struct Write {
        fabtopo_step step;
        double arrives;  ///< At the wire's far end, if nothing is in its way.
        bool is_reported = false;
    };
    struct Queue {
        std::deque<Write> writes;
        double bits_moved = 0;  ///< Of the first.
        double since = 0;
    };

    [[nodiscard]] std::uint64_t now_ns() const { return static_cast<std::uint64_t>(now * 1e9) + 1; }
    void report(std::uint64_t id, int status) {
        fabtopo_stripe_report(stripe.get(), id, status, now_ns());
    }

    double follow_stripe() {
        for (fabtopo_step step{};;) {
            if (fabtopo_stripe_next(stripe.get(), now_ns(), &step) != 0) {
                ++timeouts;
            } else if (step.action == FABTOPO_WAIT) {
                if (step.wake_ns <= now_ns())
                    breaches.emplace_back("it waits for a time that has passed");
                return std::max(static_cast<double>(step.wake_ns) / 1e9, now + 1e-9);
            } else if (step.action == FABTOPO_DONE) {
                finish(*static_cast<Transfer*>(step.context));
            } else if (step.action == FABTOPO_FENCE) {
                ++fences;
                fences_.push_back({step, now + fence_time});
            } else if (wire(step.local, step.remote).refuses) {
                report(step.id, -FI_EAGAIN);
            } else {
                written_bytes += step.length;
                Queue& queue = queues_[{step.local, step.remote}];
                if (queue.writes.empty()) queue = {{}, 0, now + latency};
                queue.writes.push_back({step, now + latency});
            }
        }
    }

    void finish(Transfer& transfer) {
        if (&transfer != &transfers_.at(done++)) breaches.emplace_back("it is done out of turn");
        if (std::ranges::count(transfer.has_landed, false) > 0)
            breaches.emplace_back("bytes are lost");
        transfer.is_done = true;
    }

    void land(const fabtopo_step& step) {
        if (step.length == 0) return;
        Transfer& transfer = *static_cast<Transfer*>(step.context);
        const std::size_t start = step.offset - first_offset;
        if (transfer.is_done) breaches.emplace_back("a piece lands in memory that was reused");
        if (step.length > 4U << 20) breaches.emplace_back("a piece is too large");
        if (start % block != 0 || start + step.length > transfer.length ||
            (step.length % block != 0 && start + step.length != transfer.length)) {
            breaches.emplace_back("a piece is out of place");
            return;
        }
        std::fill_n(transfer.has_landed.begin() + static_cast<std::ptrdiff_t>(start / block),
                    (step.length + block - 1) / block, true);
        landed_bytes[{step.local, step.remote}] += step.length;
    }

    [[nodiscard]] double end_of_first(const Queue& queue) const {
        const auto& [step, arrives, is_reported] = queue.writes.front();
        const Wire state = wire(step.local, step.remote);
        if ((state.fails && !queue.writes.back().is_reported) ||
            (state.passes_probes && step.length == 0))
            return std::max(arrives, now);
        if (state.mbps == 0 || state.fails) return forever;
        const double bits = 8.0 * static_cast<double>(step.length) - queue.bits_moved;
        return std::max(arrives, queue.since + bits / state.mbps / 1e6);
    }

    [[nodiscard]] double next_event() const {
        double next = fences_.empty() ? forever : fences_.front().arrives;
        for (const auto& [pair, queue] : queues_) {
            if (!queue.writes.empty()) next = std::min(next, end_of_first(queue));
        }
        return std::max(next, now);
    }

    void move_wires() {
        for (auto& [pair, queue] : queues_) {
            const Wire state = wire(pair.first, pair.second);
            for (Write& write : queue.writes) {
                if (state.fails && !std::exchange(write.is_reported, true))
                    report(write.step.id, -FI_EIO);
            }
            while (!queue.writes.empty() && end_of_first(queue) <= now) {
                land(queue.writes.front().step);
                if (!queue.writes.front().is_reported) report(queue.writes.front().step.id, 0);
                queue.writes.pop_front();
                queue.bits_moved = 0;
                queue.since = now;
            }
            if (now <= queue.since) continue;
            queue.bits_moved += state.fails ? 0 : (now - queue.since) * state.mbps * 1e6;
            queue.since = now;
        }
        for (; !fences_.empty() && fences_.front().arrives <= now; fences_.pop_front())
            end_fence(fences_.front().step);
    }

    /// The writes that it cuts off end with an error, which the stripe must pass over.
    void end_fence(const fabtopo_step& fence) {
        if (fence_fails()) return report(fence.id, -FI_EIO);
        report(fence.id, 0);
        for (auto& [pair, queue] : queues_) {
            if (pair.second != fence.remote) continue;
            for (const Write& write : std::exchange(queue.writes, {}))
                report(write.step.id, -FI_EIO);
        }
    }

    std::deque<Transfer> transfers_;
    std::map<std::pair<std::size_t, std::size_t>, Queue> queues_;
    std::deque<Write> fences_;
};

}  // namespace ft::test
