#include "topo/base/signal_handlers.hpp"

#include <dlfcn.h>

#include <gtest/gtest.h>

#include "topo/base/library.hpp"

namespace ft::test {
namespace {

using SignalHandler = void (*)(int);

/// What handles SIGUSR2 after `handler` was set within a KeptSignalHandlers.
SignalHandler handler_left_after_setting(SignalHandler handler) {
    const SignalHandler original = std::signal(SIGUSR2, SIG_DFL);
    {
        const KeptSignalHandlers kept;
        static_cast<void>(std::signal(SIGUSR2, handler));
    }
    return std::signal(SIGUSR2, original);
}

TEST(KeptSignalHandlers, AHandlerOfTheProgramStays) {
    const SignalHandler own = [](int) {};
    EXPECT_EQ(handler_left_after_setting(own), own);
}

TEST(KeptSignalHandlers, AHandlerOfALibfabricThatWasLoadedBeforeIsUndone) {
    void* const libfabric = open_library("libfabric.so.1", RTLD_LAZY);
    ASSERT_NE(libfabric, nullptr);
    const auto inside = reinterpret_cast<SignalHandler>(dlsym(libfabric, "fi_freeparams"));
    ASSERT_NE(inside, nullptr);
    EXPECT_EQ(handler_left_after_setting(inside), SIG_DFL);
}

}  // namespace
}  // namespace ft::test
