#include "topo/load/helper_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/base/write_signals.hpp"

namespace ft::helper {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// A process that is stuck in the kernel outlives SIGKILL, and is left behind after this time.
constexpr milliseconds time_to_exit{1000};
/// A child that the program forks meanwhile holds the helper's end of the socket open, so that the
/// helper's death must also be looked for.
constexpr milliseconds time_between_looks{50};
constexpr std::size_t max_held_bytes = 1024;

[[noreturn]] void throw_no_channel(int code) {
    if (code == EMFILE || code == ENFILE || code == EINVAL)
        throw Error(EMFILE, "too few file descriptors are free to start a helper; see ulimit -n");
    throw CannotStart(code, "socketpair: {}", error_text(code));
}

/// Two connected sockets. They avoid the numbers that the helper gets them under, which are free
/// in a program that has closed its standard streams.
std::array<Descriptor, 2> socket_pair() {
    std::array<int, 2> numbers{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, numbers.data()) != 0)
        throw_no_channel(errno);
    std::array ends{Descriptor(numbers[0]), Descriptor(numbers[1])};
    for (Descriptor& end : ends) {
        if (end.get() > socket_descriptor) continue;
        const int moved = fcntl(end.get(), F_DUPFD_CLOEXEC, socket_descriptor + 1);
        if (moved < 0) throw_no_channel(errno);
        end = Descriptor(moved);
    }
    return ends;
}

void close_other_descriptors(posix_spawn_file_actions_t& actions) {
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(&actions, socket_descriptor + 1);
#else
    for (const std::string& name : list_folder("/proc/self/fd")) {
        if (const int number = parse_integer<int>(name).value_or(0); number > socket_descriptor)
            posix_spawn_file_actions_addclose(&actions, number);
    }
#endif
}

/// This process's variables, with `assignment` in place of any LD_PRELOAD.
std::vector<char*> variables_with_preload(std::string& assignment) {
    std::vector<char*> variables{assignment.data()};
    for (char** next = environ; next != nullptr && *next != nullptr; ++next) {
        if (!std::string_view(*next).starts_with("LD_PRELOAD=")) variables.push_back(*next);
    }
    variables.push_back(nullptr);
    return variables;
}

/// posix_spawn runs no fork handlers, and copies no page tables: a fork would break the memory
/// registrations of some kernels.
pid_t spawn(const std::string& program, char** variables, int socket, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, socket_descriptor);
    close_other_descriptors(actions);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    // In a group of its own, it misses the signals that a terminal or a launcher sends the program.
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    std::string name = program_name;
    const std::array<char*, 2> words{name.data(), nullptr};
    pid_t pid = 0;
    const int code =
        posix_spawn(&pid, program.c_str(), &actions, &attributes, words.data(), variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw CannotStart(code, "{}: {}", program, error_text(code));
    return pid;
}

/// Appends what has arrived, without waiting. Returns false at the end of the stream.
bool receive(const Descriptor& socket, std::string& bytes) {
    std::array<char, 16384> block;  // NOLINT(*-member-init): recv() fills it.
    const ssize_t count = recv(socket.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace

bool may_start_process() {
    const std::string given = resolve(Setting::helper);
    const std::string word = lower(trim(given));
    if (!word.empty() && word != "on" && word != "off")
        throw Error(EINVAL, "{}: '{}' is neither on nor off", name_of(Setting::helper), given);
    return word != "off";
}

Process::Process(const std::string& program, const std::string& preload) {
    if (!may_start_process()) throw CannotStart(EPERM, "{} is off", name_of(Setting::helper));
    std::string assignment;
    std::vector<char*> variables;
    if (!preload.empty()) {
        assignment =
            fmt::format("LD_PRELOAD={}:{}", environment("LD_PRELOAD").value_or(""), preload);
        variables = variables_with_preload(assignment);
    }
    auto [socket, their_socket] = socket_pair();
    auto [output, their_output] = socket_pair();
    shutdown(output.get(), SHUT_WR);  // the other end is also the helper's empty standard input
    pid_ = spawn(program, preload.empty() ? environ : variables.data(), their_socket.get(),
                 their_output.get());
    socket_ = std::move(socket);
    output_ = std::move(output);
}

Process::~Process() {
    try {
        stop(time_to_exit);
        write_to_standard_error(last_line_);
    } catch (const std::bad_alloc&) {
        // Only the helper's output is lost: its socket closes, and that ends it.
    }
}

Fields Process::ask(const Question& question, milliseconds limit, bool (*is_unwanted)()) {
    const Clock::time_point deadline = Clock::now() + limit;
    const std::string message = pack_fields({pack_question(question)});
    std::string_view unsent = message;
    std::string received;
    for (;;) {
        const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
        const auto events = static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT);
        std::array<pollfd, 2> waits{{{socket_.get(), events, 0}, {output_.get(), POLLIN, 0}}};
        const bool had_ended = has_ended();
        poll(waits.data(), waits.size(),
             static_cast<int>(std::clamp(left, milliseconds(0), time_between_looks).count()));

        relay_output();
        const ssize_t sent = unsent.empty() ? 0
                                            : send(socket_.get(), unsent.data(), unsent.size(),
                                                   MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0) unsent.remove_prefix(static_cast<std::size_t>(sent));
        const std::size_t size_before = received.size();
        const bool is_open = receive(socket_, received);
        std::string_view bytes = received;
        if (const auto reply = take_field(bytes)) return answer_in(*reply);
        if (received.size() > size_before) continue;

        if (!is_open || had_ended) {
            stop(time_to_exit);
            throw Error(EIO, "the helper process {}{}", how_it_ended(), take_last_words());
        }
        if (is_unwanted != nullptr && is_unwanted()) {
            stop(milliseconds(0));
            throw Error(EINTR, "the helper process was interrupted");
        }
        if (left.count() <= 0) {
            stop(milliseconds(0));
            throw Error(ETIMEDOUT, "the helper process did not finish within {:g} s{}",
                        std::chrono::duration<double>(limit).count(), take_last_words());
        }
    }
}

/// A library that refuses something often prints its reason, and tells its caller none.
Fields Process::answer_in(const std::string& reply) {
    try {
        return unpack_reply(reply);
    } catch (const Error& error) {
        relay_output();
        throw Error(error.code(), "{}{}", error.what(), take_last_words());
    }
}

bool Process::has_ended() noexcept {
    if (pid_ == 0) return true;
    int status = 0;
    const pid_t found = waitpid(pid_, &status, WNOHANG);
    if (found == 0) return false;
    if (found == pid_) wait_status_ = status;
    pid_ = 0;
    return true;
}

/// The kernel has no timed wait for a child. Each pause is an eighth of the time so far.
bool Process::wait_for_end(milliseconds patience) {
    const Clock::time_point start = Clock::now();
    while (!has_ended()) {
        const Clock::duration waited = Clock::now() - start;
        if (waited >= patience) return false;
        relay_output();
        std::this_thread::sleep_for(waited / 8 + std::chrono::microseconds(50));
    }
    return true;
}

/// The helper exits when its socket ends. It is killed only while waitpid() shows that the number
/// is still that of our child.
void Process::stop(milliseconds patience) {
    if (!is_running()) return;
    shutdown(socket_.get(), SHUT_RDWR);
    socket_.close();
    if (!wait_for_end(patience)) {
        kill(pid_, SIGKILL);
        wait_for_end(time_to_exit);
    }
    relay_output();
}

void Process::relay_output() {
    // A helper that prints without end must not keep the caller from its deadline.
    constexpr int most_blocks = 64;
    for (int block = 0; block < most_blocks && output_.is_open(); ++block) {
        const std::size_t size_before = last_line_.size();
        if (!receive(output_, last_line_)) output_.close();
        if (last_line_.size() == size_before) return;
        const std::size_t newline = last_line_.rfind('\n', last_line_.find_last_not_of('\n'));
        std::size_t done = newline == std::string::npos ? 0 : newline + 1;
        if (last_line_.size() - done > max_held_bytes) done = last_line_.size();
        write_to_standard_error(std::string_view(last_line_).substr(0, done));
        last_line_.erase(0, done);
    }
}

std::string Process::how_it_ended() const {
    if (!wait_status_) return "ended without an answer";
    return WIFSIGNALED(*wait_status_)
               ? fmt::format("died: {}", strsignal(WTERMSIG(*wait_status_)))
               : fmt::format("exited with status {}", WEXITSTATUS(*wait_status_));
}

std::string Process::take_last_words() {
    const std::string line(trim(std::exchange(last_line_, "")));
    return line.empty() ? "" : fmt::format(" (its last line was \"{}\")", line);
}

}  // namespace ft::helper
