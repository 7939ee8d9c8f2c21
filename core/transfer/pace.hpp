// What one pair of a stripe has shown that it carries.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "topo/model/bandwidth.hpp"

namespace ft {

/// A time on the caller's steady clock, or the span between two.
using Nanoseconds = std::chrono::nanoseconds;

class Pace {
public:
    static constexpr std::uint64_t least_piece = 16 << 10;
    static constexpr std::uint64_t most_piece = 4 << 20;

    explicit Pace(Bandwidth guess = Bandwidth::mbps(1))
        : bytes_per_ns_(static_cast<double>(std::max<std::uint64_t>(guess.in_mbps(), 1)) / 8000) {}

    [[nodiscard]] double bytes_per_ns() const noexcept { return bytes_per_ns_; }
    [[nodiscard]] bool is_measured() const noexcept { return evidence_ns_ > 0; }
    [[nodiscard]] Nanoseconds last_completion() const noexcept { return last_completion_; }
    [[nodiscard]] Nanoseconds time_for(std::uint64_t bytes) const noexcept {
        constexpr double longest_ns = 1e12;
        return Nanoseconds(static_cast<std::int64_t>(
            std::min(static_cast<double>(bytes) / bytes_per_ns_, longest_ns)));
    }

    /// What it carries in 2 ms, or in half a round trip if that is longer. A pair that has not
    /// proved itself yet gets less, and doubles that in each round trip.
    [[nodiscard]] std::uint64_t piece_bytes() const noexcept {
        const double span_ns = std::max(2e6, quickest_ns_ / 2);
        const auto bytes = static_cast<std::uint64_t>(
            std::min(bytes_per_ns_ * span_ns, static_cast<double>(most_piece)));
        return std::max(std::min(bytes, proven_bytes_ / 8), least_piece);
    }

    /// Corrects a guess by what another pair has shown of its own.
    void scale_guess(double factor) noexcept { bytes_per_ns_ *= factor; }

    /// Lets the next pieces count as the first.
    void forget() noexcept {
        proven_bytes_ = 0;
        if (is_measured()) evidence_ns_ = 1;
    }

    /// The rate is a mean over the last 50 ms for which the pair was busy. A short burst raises it
    /// ten times more slowly, since buffers on the way take a burst at any speed.
    void take_in(std::uint64_t bytes, Nanoseconds posted, Nanoseconds now) noexcept {
        constexpr double usual_memory_ns = 50e6;
        constexpr double long_memory_ns = 500e6;
        constexpr Nanoseconds longest_burst = std::chrono::milliseconds(20);
        if (posted > last_completion_) busy_since_ = posted;
        const auto busy_ns =
            static_cast<double>((now - std::max(posted, last_completion_)).count());
        const auto took_ns = static_cast<double>((now - posted).count());
        last_completion_ = now;
        quickest_ns_ = quickest_ns_ > 0 ? std::min(quickest_ns_, took_ns) : took_ns;
        proven_bytes_ += bytes;
        if (bytes < least_piece / 2) return;  // its time is all latency
        const double surplus = static_cast<double>(bytes) - bytes_per_ns_ * busy_ns;
        const bool is_burst = surplus > 0 && now - busy_since_ < longest_burst;
        const double memory_ns = is_burst ? evidence_ns_ : std::min(evidence_ns_, usual_memory_ns);
        bytes_per_ns_ = (static_cast<double>(bytes) + bytes_per_ns_ * memory_ns) /
                        std::max(busy_ns + memory_ns, 1.0);
        evidence_ns_ = std::clamp(evidence_ns_ + busy_ns, 1.0, long_memory_ns);
    }

private:
    double bytes_per_ns_;
    double evidence_ns_ = 0;  // how much busy time the rate rests on
    double quickest_ns_ = 0;
    std::uint64_t proven_bytes_ = 0;
    Nanoseconds last_completion_ = Nanoseconds::min() / 2;
    Nanoseconds busy_since_{};
};

}  // namespace ft
