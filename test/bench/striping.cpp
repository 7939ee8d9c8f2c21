// The example engine over tcp, on veth pairs that are shaped to unequal rates.
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include "test/bench/ratio.hpp"
#include "test/support/process.hpp"

namespace ft::bench {
namespace {

/// None is under 40% of another, so that all are rails.
constexpr const char* shaped_rates = "200,300,450";
constexpr double shaped_sum = 200 + 300 + 450;

/// The rate in Mb/s that the writer reports for 512 MiB, or nothing after a failure.
std::optional<double> striped_mbps(benchmark::State& state, const std::string& options) {
    const test::Outcome outcome = test::run_program(
        {SOURCE_DIR "/test/prov/veth_rails.sh", shaped_rates, "sh", "-c",
         R"("$0" )" + options + " " + std::to_string(input_size(512, 16)) + R"( $PEER "$0" -t)",
         BUILD_DIR "/examples/stripe"});
    const std::string lead = "are right, at ";
    const std::size_t at = outcome.out.find(lead);
    if (outcome.status == 0 && at != std::string::npos)
        return std::strtod(outcome.out.c_str() + at + lead.size(), nullptr);
    state.SkipWithError(outcome.status == 77
                            ? "skipped: this kernel gives no network namespace with veth"
                            : outcome.err.c_str());
    return std::nullopt;
}

void striping_on_shaped_rails(benchmark::State& state) {
    std::vector<double> even;
    std::vector<double> weighted;
    while (state.KeepRunning()) {
        const auto evenly = striped_mbps(state, "-e");
        const auto by_weight = evenly ? striped_mbps(state, "") : std::nullopt;
        if (!by_weight) return;
        even.push_back(*evenly);
        weighted.push_back(*by_weight);
    }
    state.counters["even_percent_of_sum"] = 100 * quantile(even, 0.5) / shaped_sum;
    state.counters["weighted_percent_of_sum"] = 100 * quantile(weighted, 0.5) / shaped_sum;
    state.counters["times_faster"] = quantile(weighted, 0.5) / quantile(even, 0.5);
}
BENCHMARK(striping_on_shaped_rails)->Iterations(rounds(3))->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ft::bench
