#include "tools/command.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "core/export/own_variables.hpp"
#include "tools/samples.hpp"
#include "topo/base/atomic_file.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

/// While it exists, a write to a pipe without a reader or past the limit on a file's size fails,
/// and does not end the process. The signals are then as before, since `run` hands them on.
class WritesMayFail {
public:
    WritesMayFail() {
        struct sigaction ignore {};
        ignore.sa_handler = SIG_IGN;
        sigaction(SIGPIPE, &ignore, &on_pipe_);
        sigaction(SIGXFSZ, &ignore, &on_size_);
    }
    WritesMayFail(const WritesMayFail&) = delete;
    WritesMayFail& operator=(const WritesMayFail&) = delete;
    ~WritesMayFail() {
        sigaction(SIGPIPE, &on_pipe_, nullptr);
        sigaction(SIGXFSZ, &on_size_, nullptr);
    }

private:
    struct sigaction on_pipe_ {};
    struct sigaction on_size_ {};
};

Topology open_quietly(const Invocation& invocation) {
    const WritesMayFail guard;  // the log and the helper's messages go to standard error too
    Request request = invocation.request;
    if (!invocation.sample.empty()) request.machine = make_sample(invocation.sample);
    return open_topology(std::move(request));
}

}  // namespace

void declare_gpu(Options& options, std::optional<std::string>& gpu) {
    options.optional("--gpu", gpu, "GPUS", "Visible numbers, PCI addresses, UUIDs, or all");
}

void declare_per_rank(Options& options, bool& per_rank) {
    options.flag("--per-rank", per_rank, "Narrow every library's NICs; harms NCCL and NVSHMEM");
}

void declare_output(Options& options, std::optional<std::string>& file) {
    options.optional("-o,--output", file, "FILE", "Write it there, atomically");
}

void print_warnings(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) print_error("warning: " + warning);
}

void print_error(const std::string& message) {
    print_diagnostic("fabtopo: " + printable(message) + "\n");
}

void print_diagnostic(const std::string& text) {
    const WritesMayFail guard;
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void write_output(const std::optional<std::string>& file, const std::string& text) {
    if (file && file->empty()) throw Error(EINVAL, "--output: the name is empty");
    if (file && *file != "-") {
        const WritesMayFail guard;  // so that the draft is removed
        about("cannot write " + *file, [&] { write_file_atomically(*file, text); });
    } else {
        about("cannot write the output", [&] { write_all(STDOUT_FILENO, text); });
    }
}

Topology open(const Invocation& invocation) {
    Topology topology = open_quietly(invocation);
    print_warnings_of(topology);
    return topology;
}

Topology open_afresh(const Invocation& invocation) {
    const OuterVariablesHidden hidden;
    return open_quietly(invocation);
}

void print_warnings_of(const Topology& topology) {
    if (!topology.log.wants(LogLevel::warn)) print_warnings(topology.warnings);
}

}  // namespace ft::tools
