#pragma once

#include <string>

#include "api/topology.hpp"

namespace ft::tools {

inline constexpr int exit_done = 0;
inline constexpr int exit_bad_input = 2;

/// A parsed command line.
struct Invocation {
    Request request;
    std::string sample;
    std::string accelerator;  ///< Of `explain`.
    bool json = false;
    bool verbose = false;
};

/// Opens what the options ask for, and prints its warnings on standard error.
Topology open(const Invocation& invocation);

// The subcommands. Each prints its answer, or throws an Error.
void run_map(const Invocation& invocation);
void run_matrix(const Invocation& invocation);
void run_explain(const Invocation& invocation);
void run_env(const Invocation& invocation);

}  // namespace ft::tools
