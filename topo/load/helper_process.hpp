#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/formats/helper_protocol.hpp"

namespace ft::helper {

/// False if FABTOPO_HELPER forbids it. Throws an Error if the variable is bad.
bool may_start_process();

/// FABTOPO_HELPER forbids a process, or the system refuses to start one or to run the helper's
/// file.
class CannotStart : public Error {
public:
    using Error::Error;
};

/// A running helper, which ends with this object. The program's fork handlers do not run, the
/// helper gets none of its descriptors or signal settings, and the program may ignore SIGCHLD or
/// reap all its children. What the helper prints goes to standard error.
class Process {
public:
    /// `preload` is a library to add to the helper's LD_PRELOAD. Throws CannotStart, or an Error if
    /// no descriptor is free or FABTOPO_HELPER is bad.
    explicit Process(const std::string& program, const std::string& preload = {});
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    /// Throws the helper's own Error. If the helper dies (EIO) or takes longer than `limit`
    /// (ETIMEDOUT), it throws an Error that says so, and the helper is no longer running. It also
    /// ends the helper, with EINTR, once `is_unwanted` says so.
    Fields ask(const Question& question, std::chrono::milliseconds limit,
               bool (*is_unwanted)() = nullptr);

    [[nodiscard]] bool is_running() const noexcept { return socket_.is_open(); }

private:
    Fields answer_in(const std::string& reply);
    bool has_ended() noexcept;
    bool wait_for_end(std::chrono::milliseconds patience);
    void stop(std::chrono::milliseconds patience);
    void relay_output();
    [[nodiscard]] std::string how_it_ended() const;
    [[nodiscard]] std::string take_last_words();

    Descriptor socket_;
    Descriptor output_;
    pid_t pid_ = 0;                   ///< 0 once it has ended.
    std::optional<int> wait_status_;  ///< Nothing where the program has reaped the helper.
    std::string last_line_;           ///< Held back, since it may be the cause of a crash.
};

}  // namespace ft::helper
