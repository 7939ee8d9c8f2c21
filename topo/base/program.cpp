#include "topo/base/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"

namespace ft {

pid_t start_program(std::vector<std::string> words, const ProgramStreams& streams) {
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams.output, STDOUT_FILENO);
    if (streams.input) posix_spawn_file_actions_adddup2(&actions, *streams.input, STDIN_FILENO);
    if (streams.discards_errors)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int code =
        posix_spawnp(&child, words.at(0).c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw Error(code, "{}", error_text(code));
    return child;
}

}  // namespace ft
