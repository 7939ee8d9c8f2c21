// A program that links libfabtopo alone. It takes the steps that its arguments name, in order.
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include <fabtopo/fabtopo.hpp>

namespace {

void open_topology() {
    try {
        const fabtopo_cxx::Topology topology;
        std::cout << "opened\n";
        for (std::size_t at = 0; fabtopo_warning(topology.get(), at) != nullptr; ++at)
            std::cout << "warning: " << fabtopo_warning(topology.get(), at) << '\n';
    } catch (const std::exception& error) {
        std::cout << "failed: " << error.what() << '\n';
    }
}

/// What another part of the program could see changed.
void print_state() {
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
        for (const char* const key : {"SigBlk", "SigIgn", "SigCgt", "Threads", "Cpus_allowed:"}) {
            if (line.starts_with(key)) std::cout << line << '\n';
        }
    }
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find(" r-xp ") != std::string::npos && line.find('/') != std::string::npos)
            std::cout << line.substr(line.rfind('/')) << '\n';
    }
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
        std::cout << entry.path() << '\n';
    for (char** variable = environ; *variable != nullptr; ++variable)
        std::cout << *variable << '\n';
    std::cout << "children: " << (waitpid(-1, nullptr, WNOHANG) < 0 ? "none" : "some") << '\n';
}

/// As a sandbox may.
void forbid(const std::vector<unsigned>& calls, unsigned penalty) {
    std::vector<sock_filter> rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const unsigned call : calls) {
        rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
        rules.push_back(BPF_STMT(BPF_RET | BPF_K, penalty));
    }
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    const sock_fprog program{static_cast<unsigned short>(rules.size()), rules.data()};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        std::exit(77);
}

void die_on_clone() {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    constexpr unsigned clone3 = 435;  // older headers lack it
    forbid({SYS_clone, clone3}, SECCOMP_RET_KILL_PROCESS);
#ifdef SYS_fork
    forbid({SYS_fork, SYS_vfork}, SECCOMP_RET_KILL_PROCESS);
#endif
}

/// A sanitizer's check for leaks would clone.
void exit_at_once() {
    std::cout.flush();
    _exit(0);
}

void break_standard_error() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || dup2(ends[1], STDERR_FILENO) < 0) std::exit(2);
    for (const int end : ends) close(end);
    static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
}

/// The first fork comes during the thread's first open.
void fork_during_opens() {
    const auto opens = [] {
        fabtopo* topology = nullptr;
        const int status = fabtopo_open(nullptr, &topology);
        fabtopo_close(topology);
        return status == 0;
    };
    const std::jthread other([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) opens();
    });
    int status = 0;
    for (int round = 0; round < 150 && status == 0; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(opens() ? 0 : 1);
        }
        waitpid(child, &status, 0);
    }
    std::cout << "the children ended with " << status << '\n';
}

void reap_children(int /*signal*/) {
    const int saved = errno;
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    errno = saved;
}

void print_first_provider() {
    const auto getinfo = reinterpret_cast<decltype(&fi_getinfo)>(dlsym(RTLD_DEFAULT, "fi_getinfo"));
    static fi_info* list = nullptr;
    if (getinfo(FI_VERSION(1, 15), nullptr, nullptr, 0, nullptr, &list) == 0)
        std::cout << "provider: " << list->fabric_attr->prov_name << '\n';
}

void take_step(char* word) {
    const std::string step = word;
    if (step == "open") return open_topology();
    if (step == "state") return print_state();
    if (step == "forbid-programs") return forbid({SYS_execve}, SECCOMP_RET_ERRNO | EPERM);
    if (step == "die-on-clone") return die_on_clone();
    if (step == "exit") return exit_at_once();
    if (step == "break-errors") return break_standard_error();
    if (step == "fork-during-opens") return fork_during_opens();
    if (step == "getinfo") return print_first_provider();
    if (step == "ignore-children") return static_cast<void>(std::signal(SIGCHLD, SIG_IGN));
    if (step == "reap-children") return static_cast<void>(std::signal(SIGCHLD, reap_children));
    if (step == "close-input") return static_cast<void>(close(STDIN_FILENO));
    if (step == "fabtopo-helper") return static_cast<void>(program_invocation_name = word);
    if (step == "watch-forks")
        return static_cast<void>(pthread_atfork([] { std::cout << "forked\n"; }, nullptr, nullptr));
    if (step.starts_with("enter:") && chdir(word + 6) == 0) return;
    if (step.starts_with("remove:") && unlink(word + 7) == 0) return;
    if (step.starts_with("load:") && dlopen(word + 5, RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
    if (step.find('=') != std::string::npos && putenv(word) == 0) return;
    std::cerr << "cannot take the step " << step << '\n';
    std::exit(2);
}

}  // namespace

int main(int count, char** words) {
    for (int at = 1; at < count; ++at) take_step(words[at]);
}
