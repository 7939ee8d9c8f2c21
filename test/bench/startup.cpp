// Opening the live machine, and moving data through the provider, in fresh processes.
#include <future>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "test/bench/ratio.hpp"
#include "test/support/process.hpp"
#include "test/support/scratch.hpp"

namespace ft::bench {
namespace {

struct Cost {
    double wall = 0;
    double cpu = 0;
};

std::string output_of(const std::vector<std::string>& words) {
    const test::Outcome outcome = test::run_program(words);
    if (outcome.status != 0) throw std::runtime_error(words[0] + " failed: " + outcome.err);
    return outcome.out;
}

/// The sum over processes that start together.
Cost start(const char* mode, const test::Scratch& cache, int processes = 1) {
    const std::vector<std::string> words{"env", "FABTOPO_CACHE=" + cache.path().string(),
                                         BUILD_DIR "/test/bench/starter", mode};
    std::vector<std::future<std::string>> outputs;
    for (int rank = 0; rank < processes; ++rank)
        outputs.push_back(std::async(std::launch::async, output_of, words));
    Cost sum;
    for (auto& output : outputs) {
        Cost one;
        std::istringstream(output.get()) >> one.wall >> one.cpu;
        sum = {sum.wall + one.wall, sum.cpu + one.cpu};
    }
    return sum;
}

void open_warm(benchmark::State& state) {
    const test::Scratch cache;
    start("open", cache);
    compare(
        state, [&] { return start("baseline", cache).wall; },
        [&] { return start("open", cache).wall; });
}
BENCHMARK(open_warm)->Iterations(21)->Unit(benchmark::kSecond);

void open_cold(benchmark::State& state) {
    compare(
        state, [] { return start("baseline", {}).wall; }, [] { return start("open", {}).wall; });
}
BENCHMARK(open_cold)->Iterations(21)->Unit(benchmark::kSecond);

void cpu_of_16_ranks_cold(benchmark::State& state) {
    compare(
        state, [] { return start("baseline", {}, 16).cpu; },
        [] { return start("open", {}, 16).cpu; });
}
BENCHMARK(cpu_of_16_ranks_cold)->Iterations(5)->Unit(benchmark::kSecond);

/// The time of one 64-byte transfer, which is the next to last figure that fi_pingpong prints.
double pingpong(const std::string& provider, const char* endpoint) {
    const std::string modules = BUILD_DIR "/prov/.libs";
    const std::string script = SOURCE_DIR "/test/prov/pingpong.sh";
    std::istringstream words(output_of(
        {"env", "FI_PROVIDER_PATH=" + modules, "FI_PROVIDER=" + provider, "FABTOPO_CACHE=off",
         "unshare", "-rn", "sh", "-c", R"(PATH=$PATH:/sbin; ip link set lo up && "$@")", "sh",
         script, "-e", endpoint, "-S", "64", "-I", "5000"}));
    const std::vector<std::string> all{std::istream_iterator<std::string>(words), {}};
    return std::stod(all.at(all.size() - 2)) / 1e6;
}

void pingpong_through_provider(benchmark::State& state, const std::string& core,
                               const char* endpoint) {
    if (test::run_program({"unshare", "-rn", "true"}).status != 0) {
        state.SkipWithError(
            "fi_pingpong listens on all addresses, and no network namespace can be made");
        return;
    }
    compare(
        state, [&] { return pingpong(core, endpoint); },
        [&] { return pingpong(core + ";ofi_fabtopo", endpoint); });
}
BENCHMARK_CAPTURE(pingpong_through_provider, msg, "tcp", "msg")
    ->Iterations(41)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(pingpong_through_provider, rdm, "tcp;ofi_rxm", "rdm")
    ->Iterations(41)
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ft::bench
