#include "test/support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "test/support/scratch.hpp"
#include "topo/base/file.hpp"

namespace ft::test {

Outcome run_program(std::vector<std::string> words, const std::string& input) {
    Scratch scratch;
    const std::string in = scratch.write("in", input);
    const std::string out = scratch.write("out", "");
    const std::string err = scratch.write("err", "");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY, 0);

    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    pid_t child = 0;
    const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::runtime_error(words[0] + ": " + error_text(error));
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out),
            read_file(err)};
}

Outcome run_fabtopo(std::vector<std::string> arguments, const std::string& input) {
    arguments.insert(arguments.begin(), built_command);
    return run_program(std::move(arguments), input);
}

std::size_t open_descriptors() { return list_folder("/proc/self/fd").size(); }

}  // namespace ft::test
