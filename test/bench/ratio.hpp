#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include <benchmark/benchmark.h>

namespace ft::bench {

template <typename Work>
double seconds_of(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double quantile(std::vector<double> values, double fraction) {
    std::sort(values.begin(), values.end());
    return values[static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1))];
}

/// Runs the two in turns, once in each iteration; each returns its own measure in seconds. Reports
/// the medians and their ratio both ways, and how far the baseline's quartiles lie apart.
inline void compare(benchmark::State& state, const std::function<double()>& baseline,
                    const std::function<double()>& ours) {
    std::vector<double> theirs;
    std::vector<double> own;
    while (state.KeepRunning()) {
        theirs.push_back(baseline());
        own.push_back(ours());
    }
    const double base = quantile(theirs, 0.5);
    state.counters["baseline_s"] = base;
    state.counters["ours_s"] = quantile(own, 0.5);
    state.counters["percent"] = 100 * quantile(own, 0.5) / base;
    state.counters["times_faster"] = base / quantile(own, 0.5);
    state.counters["noise_percent"] =
        100 * (quantile(theirs, 0.75) - quantile(theirs, 0.25)) / base;
}

}  // namespace ft::bench
