#include "topo/base/fork.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include <gtest/gtest.h>

#include "topo/base/lazy.hpp"

namespace ft::test {
namespace {

template <typename Work>
bool holds_in_child(Work work) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(work() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

TEST(ForkDelay, AForkWaitsForItAlsoWhereItIsNested) {
    std::promise<void> entered;
    std::atomic<bool> finished = false;
    const std::jthread other([&] {
        const ForkDelay outer;
        entered.set_value();
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        const ForkDelay inner;
        finished = true;
    });
    entered.get_future().wait();
    const unsigned generation = fork_generation();
    EXPECT_TRUE(holds_in_child([&] { return finished && fork_generation() == generation + 1; }));
    EXPECT_EQ(fork_generation(), generation);
}

TEST(Lazy, AChildThatIsForkedWhileTheValueIsMadeMakesItsOwnAndTheFirstOneStays) {
    const Lazy<int> lazy;
    std::promise<void> entered;
    std::promise<void> overtaken;
    auto slow = std::async(std::launch::async, [&] {
        return *lazy.get([&] {
            entered.set_value();
            overtaken.get_future().wait();
            return std::make_unique<int>(1);
        });
    });
    entered.get_future().wait();
    const auto gives_two = [&] { return *lazy.get([] { return std::make_unique<int>(2); }) == 2; };
    EXPECT_TRUE(holds_in_child(gives_two) && gives_two());
    overtaken.set_value();
    EXPECT_EQ(slow.get(), 2);
}

}  // namespace
}  // namespace ft::test
