// The example engine over tcp, on three veth pairs that all report 400 Mb/s. The baseline is the
// same program with even striping in place of the stripe.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "test/bench/ratio.hpp"
#include "test/support/process.hpp"

namespace ft::bench {
namespace {

constexpr const char* learning = BUILD_DIR "/examples/stripe";
constexpr const char* even = BUILD_DIR "/test/bench/even_stripe";
constexpr const char* slow_rail = "shape rail2 40mbit; ";
constexpr double megabits_per_mebibyte = 8 * 1.048576;

/// The Mb/s of each transfer of `script`, in which `stripe OPTIONS MIB` runs `program` at both
/// ends. After a failure there is one rate, which means nothing.
std::vector<double> transfer_rates(benchmark::State& state, const char* program,
                                   const std::string& script) {
    const test::Outcome outcome = test::run_program({SOURCE_DIR "/test/prov/veth_rails.sh",
                                                     "400,400,400", "bash", "-ec",
                                                     R"(stripe() { "$0" "$@" $PEER "$0" -t; }
                              shape() { tc qdisc change dev $1 root tbf rate $2 burst 256k limit 4m; }
                              set -o pipefail; )" + script,
                                                     program});
    const std::string lead = "are right, at ";
    std::vector<double> rates;
    for (std::size_t at = 0; (at = outcome.out.find(lead, at)) != std::string::npos;)
        rates.push_back(std::strtod(outcome.out.c_str() + (at += lead.size()), nullptr));
    if (outcome.status == 0 && !rates.empty()) return rates;
    if (!state.error_occurred()) {
        state.SkipWithError(outcome.status == 77
                                ? "skipped: this kernel gives no network namespace with veth"
                                : outcome.err.c_str());
    }
    return {1};
}

/// Runs the two programs in turns, and reports the median of what `percent` makes of their rates.
void compare_striping(benchmark::State& state, const std::string& script,
                      const std::function<double(double)>& percent) {
    std::vector<double> theirs;
    std::vector<double> ours;
    while (state.KeepRunning()) {
        theirs.push_back(percent(transfer_rates(state, even, script).front()));
        ours.push_back(percent(transfer_rates(state, learning, script).front()));
    }
    state.counters["even_percent"] = quantile(theirs, 0.5);
    state.counters["percent"] = quantile(ours, 0.5);
    state.counters["times_faster"] = quantile(ours, 0.5) / quantile(theirs, 0.5);
}

void stripe_with_a_slow_rail(benchmark::State& state) {
    compare_striping(state, fmt::format("{}stripe {}", slow_rail, input_size(128, 2)),
                     [](double mbps) { return mbps / 8.4; });
}
BENCHMARK(stripe_with_a_slow_rail)->Iterations(rounds(3))->UseRealTime()->Unit(benchmark::kSecond);

void stripe_on_equal_rails(benchmark::State& state) {
    compare_striping(state, fmt::format("stripe {}", input_size(256, 2)),
                     [](double mbps) { return mbps / 12; });
}
BENCHMARK(stripe_on_equal_rails)->Iterations(rounds(5))->UseRealTime()->Unit(benchmark::kSecond);

/// The rail falls to a tenth once it has carried 16 MiB, and recovers 2 s later. The percent is of
/// what the rails could have carried during the transfer.
void stripe_while_a_rail_falls(benchmark::State& state) {
    const unsigned mebibytes = input_size(384, 64);
    const double fallen_seconds = runs_once() ? 0.1 : 2;
    const std::string script = fmt::format(
        R"(stripe {} &
           while (($(</sys/class/net/rail2/statistics/tx_bytes) < 16 << 20)) && kill -0 $!; do sleep 0.02; done
           shape rail2 40mbit; sleep {}; shape rail2 400mbit; wait $!)",
        mebibytes, fallen_seconds);
    compare_striping(state, script, [&](double mbps) {
        const double megabits = mebibytes * megabits_per_mebibyte;
        return 100 * megabits / (1200 * megabits / mbps - 360 * fallen_seconds);
    });
}
BENCHMARK(stripe_while_a_rail_falls)
    ->Iterations(rounds(3))
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

/// The mean time of all transfers in 5 s, the first included, against that on the two fast rails.
void stripe_of_one_mebibyte(benchmark::State& state) {
    const auto mean_seconds = [&](const char* program, const std::string& setup) {
        const std::vector<double> rates = transfer_rates(
            state, program, fmt::format("{} sleep {} | stripe -l 1", setup, input_size(5, 0)));
        return std::transform_reduce(rates.begin(), rates.end(), 0.0, std::plus(),
                                     [](double mbps) { return megabits_per_mebibyte / mbps; }) /
               static_cast<double>(rates.size());
    };
    compare(
        state, [&] { return mean_seconds(learning, "export FABTOPO_EXCLUDE=rail2;"); },
        [&] { return mean_seconds(learning, slow_rail); });
    state.counters["even_s"] = mean_seconds(even, slow_rail);
}
BENCHMARK(stripe_of_one_mebibyte)->Iterations(rounds(3))->UseRealTime()->Unit(benchmark::kSecond);

/// Transfers of 4 MiB follow each other. Even striping would stall for good.
void stripe_when_a_rail_drops_everything(benchmark::State& state) {
    std::vector<double> longest;
    while (state.KeepRunning()) {
        const std::vector<double> rates = transfer_rates(
            state, learning,
            fmt::format(R"({{ until (($(</sys/class/net/rail2/statistics/tx_bytes) > 4 << 20)); do
                                  sleep 0.02; ((SECONDS < 30)); done
                              tc qdisc change dev rail2 root tbf rate 8bit burst 10 limit 1
                              sleep {}; }} | stripe -l 4)",
                        input_size(3, 1)));
        longest.push_back(4 * megabits_per_mebibyte / std::ranges::min(rates));
    }
    state.counters["longest_transfer_s"] = std::ranges::max(longest);
}
BENCHMARK(stripe_when_a_rail_drops_everything)
    ->Iterations(rounds(3))
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ft::bench
