#pragma once

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <vector>

#include <benchmark/benchmark.h>

namespace ft::bench {

/// Whether each benchmark only has to show that it works, as `./dev bench --once` asks.
inline bool runs_once() { return std::getenv("BENCH_ONCE") != nullptr; }
inline int rounds(int to_measure) { return runs_once() ? 1 : to_measure; }
inline unsigned input_size(unsigned to_measure, unsigned to_try) {
    return runs_once() ? to_try : to_measure;
}

template <typename Work>
double seconds_of(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// For work that never waits, and lasts so long that other processes would interrupt it.
template <typename Work>
double processor_seconds_of(Work work) {
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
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
