#include "core/survey/stream_channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <cstring>
#include <thread>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/program.hpp"
#include "topo/base/text.hpp"

namespace ft::survey {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::size_t max_line_bytes = std::size_t{4} << 20U;

std::string_view mark_of(StreamChannel::Side side) {
    return side == StreamChannel::Side::leader ? "fabtopo-survey-asks " : "fabtopo-survey-says ";
}

std::array<Descriptor, 2> make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(errno, "pipe: {}", error_text(errno));
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

StreamChannel::StreamChannel(Side side, int input, int output, milliseconds limit)
    : side_(side), input_(input), output_(output), limit_(limit) {}

void StreamChannel::wait_for(int descriptor, short event, steady_clock::time_point start) const {
    constexpr int look_ms = 100;
    for (pollfd entry{descriptor, event, 0}; entry.revents == 0;) {
        if (steady_clock::now() - start > limit_) {
            throw Error(ETIMEDOUT, "it did not answer within {:g} s",
                        std::chrono::duration<double>(limit_).count());
        }
        poll(&entry, 1, look_ms);
        throw_if_interrupted();
    }
}

void StreamChannel::send(const std::string& line) {
    const auto start = steady_clock::now();
    const std::string whole = fmt::format("{}{}\n", mark_of(side_), line);
    for (std::string_view rest = whole; !rest.empty();) {
        wait_for(output_, POLLOUT, start);
        // A pipe that is ready takes this much without waiting.
        const ssize_t count = write(output_, rest.data(), std::min<size_t>(rest.size(), PIPE_BUF));
        if (count < 0 && errno != EAGAIN) throw Error(EPIPE, "it has ended");
        if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
    }
}

std::string StreamChannel::receive() {
    const auto start = steady_clock::now();
    const std::string_view mark = mark_of(side_ == Side::leader ? Side::peer : Side::leader);
    for (std::array<char, 65536> block{};;) {
        for (std::size_t end = 0; (end = received_.find('\n')) != std::string::npos;) {
            const std::string line(trim(std::string_view(received_).substr(0, end)));
            received_.erase(0, end + 1);
            // srun --label puts the task's number in front.
            if (const std::size_t at = line.find(mark); at != std::string::npos)
                return line.substr(at + mark.size());
            if (!line.empty()) other_line_ = line.substr(0, 80);
        }
        if (received_.size() > max_line_bytes) throw Error(EPROTO, "it sends a line without end");
        wait_for(input_, POLLIN, start);
        const ssize_t count = read(input_, block.data(), block.size());
        if (count == 0 || (count < 0 && errno != EAGAIN)) throw Error(EPIPE, "it has ended");
        if (count > 0) received_.append(block.data(), static_cast<std::size_t>(count));
    }
}

PeerCommand::PeerCommand(std::vector<std::string> words, milliseconds limit)
    : PeerCommand({make_pipe(), make_pipe()}, std::move(words), limit) {}

PeerCommand::PeerCommand(std::array<std::array<Descriptor, 2>, 2> pipes,
                         std::vector<std::string> words, milliseconds limit)
    : input_(std::move(pipes[0][0])),
      output_(std::move(pipes[1][1])),
      stream_(StreamChannel::Side::leader, input_.get(), output_.get(), limit),
      name_(words.at(0)) {
    pid_ = about("cannot start " + name_, [&] {
        return start_program(std::move(words),
                             {.input = pipes[1][0].get(), .output = pipes[0][1].get()});
    });
}

PeerCommand::~PeerCommand() {
    output_.close();
    input_.close();
    for (const int signal : {SIGTERM, SIGKILL}) {
        if (!ends_within(milliseconds(1500))) kill(pid_, signal);
    }
    ends_within(milliseconds(500));
}

bool PeerCommand::ends_within(milliseconds time) noexcept {
    for (const auto start = steady_clock::now(); pid_ != 0 && steady_clock::now() - start < time;) {
        if (waitpid(pid_, &wait_status_, WNOHANG) != 0) {
            pid_ = 0;
        } else {
            std::this_thread::sleep_for(milliseconds(2));
        }
    }
    return pid_ == 0;
}

void PeerCommand::send(const std::string& line) {
    try {
        stream_.send(line);
    } catch (const Error& error) {
        if (error.code() != EPIPE) throw;  // receive() tells how the command ended
    }
}

std::string PeerCommand::receive() {
    try {
        std::string line = stream_.receive();
        has_answered_ = true;
        return line;
    } catch (const Error& error) {
        if (error.code() == EINTR) throw;
        std::string text = error.what();
        if (error.code() == EPIPE && ends_within(milliseconds(1000))) {
            text = WIFSIGNALED(wait_status_)
                       ? fmt::format("{} died: {}", name_, strsignal(WTERMSIG(wait_status_)))
                       : fmt::format("{} exited with status {}", name_, WEXITSTATUS(wait_status_));
        }
        if (has_answered_) throw Error(error.code(), "{}", text);
        if (!stream_.last_other_line().empty())
            text += fmt::format(", after it had printed \"{}\"", stream_.last_other_line());
        throw Error(error.code(),
                    "{}. The command must run `fabtopo survey --peer` on the other host, and pass "
                    "standard input on to it",
                    text);
    }
}

}  // namespace ft::survey
