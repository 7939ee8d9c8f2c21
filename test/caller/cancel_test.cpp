// A program may cancel a thread that is in the library.
#include <pthread.h>
#include <sys/wait.h>

#include "test/caller/public_calls.hpp"

namespace ft::test {
namespace {

/// The request is pending from the start, so it meets every cancellation point in `work`. Returns
/// whether `work` succeeded, and the thread was cancelled after it.
bool outlasts_cancellation(const std::function<bool()>& work) {
    struct Job {
        const std::function<bool()>& work;
        bool succeeded = false;
    } job{work};
    const auto run = [](void* argument) -> void* {
        pthread_cancel(pthread_self());
        static_cast<Job*>(argument)->succeeded = static_cast<Job*>(argument)->work();
        pthread_testcancel();
        return nullptr;
    };
    pthread_t thread{};
    void* result = nullptr;
    return pthread_create(&thread, nullptr, run, &job) == 0 && pthread_join(thread, &result) == 0 &&
           result == PTHREAD_CANCELED && job.succeeded;
}

TEST_IN_CHILD(Cancel, EveryCallEndsBeforeItsThreadDoesAndLeavesNothingOpen) {
    const Stage stage;
    const std::size_t descriptors = open_descriptors();
    for (const PublicCall& call : public_calls()) {
        const Scene scene(stage);
        EXPECT_TRUE(outlasts_cancellation([&] { return call.run(scene); })) << call.functions;
        EXPECT_EQ(open_descriptors(), descriptors) << call.functions;
        EXPECT_EQ(fake::adjust("region", 0), 0) << call.functions;
        EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << call.functions << " left a process";
    }
}

}  // namespace
}  // namespace ft::test
