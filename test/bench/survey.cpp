// How the survey's verdict scales, and how long eight rails between two hosts take.
#include <benchmark/benchmark.h>

#include "core/survey/verdict.hpp"
#include "test/bench/ratio.hpp"
#include "test/core/survey/simulated_site.hpp"
#include "test/support/process.hpp"

namespace {

/// One host in 50 has a slow rail and two swapped cables. Linear time gives a percent of 1000.
void survey_verdict_10000_against_1000(benchmark::State& state) {
    const auto observe = [](std::size_t hosts) {
        ft::test::SimulatedSite site(hosts, 8, true);
        for (std::size_t host = 7; host < hosts; host += 50) {
            site.hosts[host][0].gbps = 100;
            std::swap(site.hosts[host][1].network, site.hosts[host][2].network);
        }
        return site.observe();
    };
    const auto judge = [&](const ft::survey::Observations& seen) {
        return ft::bench::seconds_of([&] {
            if (ft::survey::judge(seen).findings.size() != seen.hosts.size() / 50 * 3)
                state.SkipWithError("the findings are wrong");
        });
    };
    const auto few = observe(ft::bench::input_size(1000, 100));
    const auto many = observe(ft::bench::input_size(10'000, 200));
    ft::bench::compare(
        state, [&] { return judge(few); }, [&] { return judge(many); });
}
BENCHMARK(survey_verdict_10000_against_1000)->Iterations(ft::bench::rounds(9));

void survey_of_eight_rails(benchmark::State& state) {
    const std::string script = fmt::format("PATH={}:$PATH; isolated_rails {} 200; survey",
                                           BUILD_DIR, ft::bench::input_size(8, 1));
    while (state.KeepRunning()) {
        const auto outcome = ft::test::run_program({SOURCE_DIR "/test/stacks/survey/site", script});
        if (outcome.status != 0)
            state.SkipWithError(outcome.status == 77 ? "skipped: no namespaces"
                                                     : outcome.out.c_str());
    }
}
BENCHMARK(survey_of_eight_rails)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
