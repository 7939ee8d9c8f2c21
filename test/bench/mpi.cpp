// Real MPICH on three veth pairs of one rate, alone and under `fabtopo run`.
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include "test/bench/ratio.hpp"
#include "test/support/process.hpp"

namespace ft::bench {
namespace {

/// So slow that a busy processor still fills all three.
constexpr const char* mpi_rail_rates = "50,50,50";

/// The rate in Mb/s of one message, or nothing after a failure.
std::optional<double> mpi_mbps(benchmark::State& state, const char* netmod, bool under_run) {
    std::vector<std::string> words{SOURCE_DIR "/test/prov/veth_rails.sh",
                                   mpi_rail_rates,
                                   SOURCE_DIR "/test/stacks/mpi/job",
                                   BUILD_DIR,
                                   netmod,
                                   std::to_string(input_size(48, 1))};
    if (under_run) words.insert(words.end(), {BUILD_DIR "/fabtopo", "run", "--per-rank", "--"});
    const test::Outcome outcome = test::run_program(words);
    if (outcome.status == 0) return std::strtod(outcome.out.c_str(), nullptr);
    state.SkipWithError(outcome.status == 77
                            ? "skipped: this kernel gives no network namespace with veth"
                            : outcome.err.c_str());
    return std::nullopt;
}

void mpich_on_shaped_rails(benchmark::State& state, const char* netmod) {
    const test::Outcome prepared =
        test::run_program({SOURCE_DIR "/test/stacks/mpi/prepare", BUILD_DIR});
    if (prepared.status != 0) {
        return state.SkipWithError(prepared.status == 77
                                       ? "skipped: conda-forge's MPICH cannot be had"
                                       : prepared.err.c_str());
    }
    std::vector<double> alone;
    std::vector<double> under_run;
    while (state.KeepRunning()) {
        const auto without = mpi_mbps(state, netmod, false);
        const auto with = without ? mpi_mbps(state, netmod, true) : std::nullopt;
        if (!with) return;
        alone.push_back(*without);
        under_run.push_back(*with);
    }
    state.counters["alone_mbps"] = quantile(alone, 0.5);
    state.counters["run_mbps"] = quantile(under_run, 0.5);
    state.counters["times_faster"] = quantile(under_run, 0.5) / quantile(alone, 0.5);
}
BENCHMARK_CAPTURE(mpich_on_shaped_rails, libfabric, "ofi")
    ->Iterations(rounds(3))
    ->UseRealTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(mpich_on_shaped_rails, ucx, "ucx")
    ->Iterations(rounds(3))
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ft::bench
