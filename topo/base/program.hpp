// Starts another program, such as dot or ssh. The helper has its own start, in topo/load/.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace ft {

struct ProgramStreams {
    std::optional<int> input{};  ///< Without one, it shares ours.
    int output;
    bool discards_errors = false;
};

/// Looks for the first word in PATH, and gives the child's id. The child stays in our process
/// group, so that it can ask for a password. Throws an Error whose message is just the cause.
pid_t start_program(std::vector<std::string> words, const ProgramStreams& streams);

}  // namespace ft
