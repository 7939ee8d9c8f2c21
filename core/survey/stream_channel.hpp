// Channels over a command's standard input and output.
#pragma once

#include <sys/types.h>

#include <array>
#include <vector>

#include "core/survey/channel.hpp"
#include "topo/base/descriptor.hpp"

namespace ft::survey {

/// Our lines start with a mark. Others, such as a login's greeting or a terminal's echo, are passed
/// over.
class StreamChannel : public Channel {
public:
    enum class Side { leader, peer };

    StreamChannel(Side side, int input, int output, std::chrono::milliseconds limit);

    void send(const std::string& line) override;
    std::string receive() override;

    void set_limit(std::chrono::milliseconds limit) { limit_ = limit; }
    /// The last line without the mark. Empty if there was none.
    [[nodiscard]] const std::string& last_other_line() const { return other_line_; }

private:
    void wait_for(int descriptor, short event, std::chrono::steady_clock::time_point start) const;

    Side side_;
    int input_;
    int output_;
    std::chrono::milliseconds limit_;
    std::string received_;
    std::string other_line_;
};

/// A running command that has started the peer. It ends with this object.
class PeerCommand : public Channel {
public:
    /// Throws an Error if it cannot be started.
    PeerCommand(std::vector<std::string> words, std::chrono::milliseconds limit);
    PeerCommand(const PeerCommand&) = delete;
    PeerCommand& operator=(const PeerCommand&) = delete;
    ~PeerCommand() override;

    void send(const std::string& line) override;
    std::string receive() override;

private:
    PeerCommand(std::array<std::array<Descriptor, 2>, 2> pipes, std::vector<std::string> words,
                std::chrono::milliseconds limit);
    bool ends_within(std::chrono::milliseconds time) noexcept;

    Descriptor input_;
    Descriptor output_;
    StreamChannel stream_;
    std::string name_;
    pid_t pid_ = 0;  // 0 once it has ended
    int wait_status_ = 0;
    bool has_answered_ = false;
};

}  // namespace ft::survey
