#include "topo/base/write_signals.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

namespace ft {

NoWriteSignals::NoWriteSignals() noexcept {
    constexpr std::array write_signals{SIGPIPE, SIGXFSZ};
    sigemptyset(&to_discard_);
    for (const int number : write_signals) sigaddset(&to_discard_, number);
    pthread_sigmask(SIG_BLOCK, &to_discard_, &mask_before_);
    // One that is pending already is the program's own.
    sigset_t pending;
    sigpending(&pending);
    for (const int number : write_signals) {
        if (sigismember(&pending, number) == 1) sigdelset(&to_discard_, number);
    }
}

NoWriteSignals::~NoWriteSignals() {
    const timespec no_wait{};
    while (sigtimedwait(&to_discard_, nullptr, &no_wait) > 0 || errno == EINTR) {
    }
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void write_to_standard_error(std::string_view text) noexcept {
    if (text.empty()) return;
    const NoWriteSignals no_signals;
    // A failure through the stream would set its error flag, which programs check as they exit.
    while (!text.empty()) {
        const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
        if (count > 0) text.remove_prefix(static_cast<std::size_t>(count));
        if (count == 0 || (count < 0 && errno != EINTR)) return;
    }
}

}  // namespace ft
