#include "topo/base/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "topo/base/cancellation.hpp"

namespace ft {
namespace {

// Each side raises its own count before it reads the other's, so at least one sees the other.
std::atomic<int> delaying_threads = 0;
std::atomic<int> forking_threads = 0;
std::atomic<unsigned> forks_so_far = 0;

/// This thread's ForkDelay objects. A fork counts as one more, so that the program's own fork
/// handlers may call the library.
thread_local int own_delays = 0;

/// Each wait has a limit, since the two sides can need each other. A library that is being loaded
/// may call pthread_atfork(), which before glibc 2.36 waits for the fork. And a fork handler of the
/// program may want a lock whose holder waits here.
template <typename Condition>
void wait_briefly_until(Condition holds) noexcept {
    if (holds()) return;
    const NoCancellation no_cancellation;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (!holds() && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
}

bool try_to_delay_forks() noexcept {
    ++delaying_threads;
    if (forking_threads == 0) return true;
    --delaying_threads;
    return false;
}

void before_fork() noexcept {
    const int own = own_delays++ > 0 ? 1 : 0;
    ++forking_threads;
    wait_briefly_until([own] { return delaying_threads == own; });
}

void after_fork_in_parent() noexcept {
    --own_delays;
    --forking_threads;
}

void after_fork_in_child() noexcept {
    delaying_threads = --own_delays > 0 ? 1 : 0;
    forking_threads = 0;
    ++forks_so_far;
}

[[gnu::constructor]] void install_fork_handlers() {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

ForkDelay::ForkDelay() noexcept {
    if (own_delays++ > 0) return;
    bool counted = false;
    wait_briefly_until([&] { return counted = counted || try_to_delay_forks(); });
    if (!counted) ++delaying_threads;
}

ForkDelay::~ForkDelay() {
    if (--own_delays == 0) --delaying_threads;
}

unsigned fork_generation() noexcept { return forks_so_far; }

}  // namespace ft
