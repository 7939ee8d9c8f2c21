#pragma once

#include <csignal>
#include <string_view>

namespace ft {

/// While it lives, this thread's write to a closed pipe or past the limit on file sizes only fails,
/// and raises neither SIGPIPE nor SIGXFSZ. No handler changes.
class NoWriteSignals {
public:
    NoWriteSignals() noexcept;
    NoWriteSignals(const NoWriteSignals&) = delete;
    NoWriteSignals& operator=(const NoWriteSignals&) = delete;
    ~NoWriteSignals();

private:
    sigset_t mask_before_{};
    sigset_t to_discard_{};
};

/// Raises no signal. What cannot be written is lost.
void write_to_standard_error(std::string_view text) noexcept;

}  // namespace ft
