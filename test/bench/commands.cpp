// The command's whole life, on this machine and on recordings.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "test/bench/ratio.hpp"
#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::bench {
namespace {

/// From before the program is started until it has been waited for.
double life_of(std::vector<std::string> words, const test::Scratch& cache) {
    const test::ScopedEnv variable("FABTOPO_CACHE", cache.path());
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    int status = -1;
    const double seconds = seconds_of([&] {
        pid_t child = 0;
        if (posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ) == 0)
            waitpid(child, &status, 0);
    });
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0) throw std::runtime_error(join(words, " ") + " failed");
    return seconds;
}

void command_warm(benchmark::State& state) {
    const test::Scratch cache;
    life_of({test::built_command}, cache);
    compare(
        state, [&] { return life_of({BUILD_DIR "/test/bench/tree"}, cache); },
        [&] { return life_of({test::built_command}, cache); });
}
BENCHMARK(command_warm)->Iterations(rounds(101))->Unit(benchmark::kSecond);

void command_cold(benchmark::State& state) {
    compare(
        state, [] { return life_of({BUILD_DIR "/test/bench/tree_and_nics"}, {}); },
        [] { return life_of({test::built_command}, {}); });
}
BENCHMARK(command_cold)->Iterations(rounds(21))->Unit(benchmark::kSecond);

/// Each GPU shares a switch with two InfiniBand NICs.
std::string verbs_snapshot(unsigned gpus) {
    test::TestMachine box;
    for (unsigned node = 0; node < 2; ++node) {
        test::TestMachine::Place socket = box.numa(node);
        for (unsigned gpu = 0; gpu < gpus / 2; ++gpu)
            socket.pci_switch(504).gpus(1, 504).nics({.count = 2, .gbps = 200, .link_gbps = 252});
    }
    return write_snapshot(box.machine());
}

/// The benchmark's argument is the number of GPUs. In `line`, FILE stands for their recording.
void against_map(benchmark::State& state, const char* line) {
    test::Scratch folder;
    const std::string file = folder.write(
        "machine.json", verbs_snapshot(input_size(static_cast<unsigned>(state.range(0)), 4)));
    const auto life_with = [&](const char* arguments) {
        std::vector<std::string> words = split(test::replaced(arguments, "FILE", file), ' ');
        words.insert(words.begin(), test::built_command);
        return life_of(words, folder);
    };
    if (!runs_once()) life_with(line);  // fills the cache
    compare(
        state, [&] { return life_with("-i FILE map"); }, [&] { return life_with(line); });
}

void on_small_and_large(benchmark::internal::Benchmark* benchmark) {
    benchmark->Arg(8)->Iterations(rounds(11))->Unit(benchmark::kSecond);
    if (!runs_once()) benchmark->Arg(256);
}

BENCHMARK_CAPTURE(against_map, run, "-i FILE run --gpu 0 -- true")->Apply(on_small_and_large);
BENCHMARK_CAPTURE(against_map, export, "-i FILE export env --gpu 0")->Apply(on_small_and_large);
BENCHMARK_CAPTURE(against_map, explain, "-i FILE explain 0")->Apply(on_small_and_large);
BENCHMARK_CAPTURE(against_map, matrix, "-i FILE matrix")->Apply(on_small_and_large);
BENCHMARK_CAPTURE(against_map, doctor, "-i FILE doctor")->Apply(on_small_and_large);
BENCHMARK_CAPTURE(against_map, draw, "-i FILE draw")->Apply(on_small_and_large);
BENCHMARK_CAPTURE(against_map, diff, "diff FILE FILE")->Apply(on_small_and_large);

}  // namespace
}  // namespace ft::bench
