// Opening the live machine, and moving data through the provider, in fresh processes.
#include <filesystem>
#include <future>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "test/bench/ratio.hpp"
#include "test/support/efa_server.hpp"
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

using Steps = std::vector<std::string>;

const Steps without_fabtopo{"tree", "nics"};

/// The sum over processes that start together.
Cost start(const Steps& steps, const test::Scratch& cache, int processes = 1) {
    std::vector<std::string> words{"env", "FABTOPO_CACHE=" + cache.path().string(),
                                   BUILD_DIR "/test/bench/starter"};
    words.insert(words.end(), steps.begin(), steps.end());
    std::vector<std::future<std::string>> outputs;
    outputs.reserve(static_cast<std::size_t>(processes));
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

void compare_warm(benchmark::State& state, const Steps& with_fabtopo) {
    const test::Scratch cache;
    start({"open"}, cache);
    compare(
        state, [&] { return start(without_fabtopo, cache).wall; },
        [&] { return start(with_fabtopo, cache).wall; });
}

void open_warm(benchmark::State& state) { compare_warm(state, {"open"}); }
BENCHMARK(open_warm)->Iterations(rounds(21))->Unit(benchmark::kSecond);

void open_warm_on_a_server(benchmark::State& state) {
    if (!test::EfaServer::is_available(test::Libfabric::newest)) {
        state.SkipWithError("skipped: the stand-in EFA needs `./dev conda`");
        return;
    }
    // Scanning the kernel's symbols is a large part of libfabric's start on any real server.
    test::EfaServer server(test::Libfabric::newest, {.gpus = 8, .efas = 32, .pci_functions = 300},
                           "efa real_symbols");
    server.tree.write("proc/sys/kernel/random", {{"boot_id", "one"}});  // the cache needs one
    compare_warm(state, {"open"});
}
BENCHMARK(open_warm_on_a_server)->Iterations(rounds(21))->Unit(benchmark::kSecond);

void open_warm_then_getinfo(benchmark::State& state) { compare_warm(state, {"open", "nics"}); }
BENCHMARK(open_warm_then_getinfo)->Iterations(rounds(21))->Unit(benchmark::kSecond);

void open_cold(benchmark::State& state) {
    compare(
        state, [] { return start(without_fabtopo, {}).wall; },
        [] { return start({"open"}, {}).wall; });
}
BENCHMARK(open_cold)->Iterations(rounds(21))->Unit(benchmark::kSecond);

void open_cold_with_newest_libfabric(benchmark::State& state) {
    const std::filesystem::path libraries = BUILD_DIR "/conda/lib";
    if (!std::filesystem::exists(libraries / "libfabric.so.1")) {
        state.SkipWithError("skipped: conda-forge's libfabric needs `./dev conda`");
        return;
    }
    const test::ScopedEnv search_path("LD_LIBRARY_PATH", libraries);
    open_cold(state);
}
BENCHMARK(open_cold_with_newest_libfabric)->Iterations(rounds(21))->Unit(benchmark::kSecond);

void cpu_of_16_ranks_cold(benchmark::State& state) {
    compare(
        state, [] { return start(without_fabtopo, {}, 16).cpu; },
        [] { return start({"open"}, {}, 16).cpu; });
}
BENCHMARK(cpu_of_16_ranks_cold)->Iterations(rounds(5))->Unit(benchmark::kSecond);

/// The time of one 64-byte transfer, which is the next to last figure that fi_pingpong prints.
double pingpong(const std::string& provider, const char* endpoint) {
    const std::string modules = BUILD_DIR "/prov/.libs";
    const std::string script = SOURCE_DIR "/test/prov/pingpong.sh";
    std::istringstream words(output_of(
        {"env", "FI_PROVIDER_PATH=" + modules, "FI_PROVIDER=" + provider, "FABTOPO_CACHE=off",
         "unshare", "-rn", "sh", "-c", R"(PATH=$PATH:/sbin; ip link set lo up && "$@")", "sh",
         script, "-e", endpoint, "-S", "64", "-I", std::to_string(input_size(5000, 100))}));
    const std::vector<std::string> all{std::istream_iterator<std::string>(words), {}};
    return std::stod(all.at(all.size() - 2)) / 1e6;
}

void pingpong_through_provider(benchmark::State& state, const std::string& core,
                               const char* endpoint) {
    if (test::run_program({"unshare", "-rn", "true"}).status != 0) {
        state.SkipWithError(
            "skipped: fi_pingpong listens on all addresses, and there are no network namespaces");
        return;
    }
    compare(
        state, [&] { return pingpong(core, endpoint); },
        [&] { return pingpong(core + ";ofi_fabtopo", endpoint); });
}
BENCHMARK_CAPTURE(pingpong_through_provider, msg, "tcp", "msg")
    ->Iterations(rounds(41))
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(pingpong_through_provider, rdm, "tcp;ofi_rxm", "rdm")
    ->Iterations(rounds(41))
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace ft::bench
