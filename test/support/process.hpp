#pragma once

#include <string>
#include <vector>

namespace ft::test {

inline constexpr const char* built_command = BUILD_DIR "/fabtopo";

struct Outcome {
    int status = 0;  ///< The exit status, or 128 plus the signal.
    std::string out{};
    std::string err{};
};

/// Runs a program to its end, with `input` on standard input and no shell in between.
Outcome run_program(std::vector<std::string> words, const std::string& input = "");

/// Runs the command that was just built.
Outcome run_fabtopo(std::vector<std::string> arguments, const std::string& input = "");

std::size_t open_descriptors();

}  // namespace ft::test
