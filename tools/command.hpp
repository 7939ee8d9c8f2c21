#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/topology.hpp"

namespace ft::tools {

inline constexpr int exit_done = 0;
inline constexpr int exit_problem = 1;
inline constexpr int exit_bad_input = 2;

/// The options that all subcommands have.
struct Invocation {
    Request request;
    std::string sample;
    bool json = false;
    bool verbose = false;
};

/// Opens what the options ask for, and prints its warnings on standard error.
Topology open(const Invocation& invocation);
/// The same without what an earlier `run` or export has set, and without printing the warnings.
Topology open_afresh(const Invocation& invocation);

/// On standard error, unless its log has had them.
void print_warnings_of(const Topology& topology);

/// Like print_diagnostic(), it never fails.
void print_warnings(const std::vector<std::string>& warnings);

/// One line that starts with the command's name. It never fails either.
void print_error(const std::string& message);

/// Writes to standard error. If that is full, closed or a pipe without a reader, the text is lost
/// and the command goes on.
void print_diagnostic(const std::string& text);

/// Writes to the file that -o names, or without one or with "-" to standard output. A failure
/// throws an Error, and leaves the file as it was.
void write_output(const std::optional<std::string>& file, const std::string& text);

/// Takes a subcommand's own options. `names` is "-o,--output", or a bare word for an argument.
class Options {
public:
    virtual ~Options() = default;

    virtual void flag(const char* names, bool& value, const char* help) = 0;
    virtual void optional(const char* names, std::optional<std::string>& value, const char* type,
                          const char* help) = 0;
    virtual void required(const char* names, std::string& value, const char* type,
                          const char* help) = 0;
    /// A comma-separated list, which may be given in several pieces.
    virtual void list(const char* names, std::optional<std::string>& value, const char* type,
                      const char* help) = 0;
    /// An argument of one word or more, among which options may stand.
    virtual void files(const char* names, std::vector<std::string>& values, const char* help) = 0;
    /// Exactly `count` words. With 0, an argument that takes all further words, options or not.
    virtual void words(const char* names, std::vector<std::string>& values, int count,
                       const char* type, const char* help) = 0;
};

/// The options that several subcommands have: --gpu, --per-rank and -o.
void declare_gpu(Options& options, std::optional<std::string>& gpu);
void declare_per_rank(Options& options, bool& per_rank);
void declare_output(Options& options, std::optional<std::string>& file);

class Subcommand {
public:
    virtual ~Subcommand() = default;

    virtual void declare(Options& /*options*/) {}
    /// Prints its answer and returns the exit status, or throws an Error.
    virtual int run(const Invocation& invocation) = 0;
};

}  // namespace ft::tools
