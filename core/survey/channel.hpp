#pragma once

#include <chrono>
#include <string>

namespace ft::survey {

/// Carries lines to and from the other end of a meeting. Both calls throw an Error that says what
/// became of that end, with EINTR if this process was interrupted.
class Channel {
public:
    virtual ~Channel() = default;

    virtual void send(const std::string& line) = 0;
    virtual std::string receive() = 0;
};

/// The longest wait for an answer, unless the user gives another.
inline constexpr std::chrono::seconds usual_limit{30};

/// From now on the first SIGINT, SIGTERM or SIGHUP only sets a flag, and SIGPIPE does nothing. For
/// a program of our own.
void catch_interruptions();
[[nodiscard]] bool is_interrupted() noexcept;
void throw_if_interrupted();

}  // namespace ft::survey
