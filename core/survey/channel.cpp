#include "core/survey/channel.hpp"

#include <atomic>
#include <csignal>

#include "topo/base/error.hpp"

namespace ft::survey {
namespace {

std::atomic<bool> interrupted = false;

/// One that the parent has set to be ignored, as nohup does, stays so.
void handle(int signal, void (*handler)(int), unsigned flags) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interruptions() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
        handle(
            signal, [](int) { interrupted = true; }, SA_RESETHAND | SA_RESTART);
    // Unlike SIG_IGN, a handler is not handed on to the peer's command.
    handle(
        SIGPIPE, [](int) {}, SA_RESTART);
}

bool is_interrupted() noexcept { return interrupted; }

void throw_if_interrupted() {
    if (interrupted) throw Error(EINTR, "it was interrupted");
}

}  // namespace ft::survey
