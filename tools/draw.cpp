#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <memory>

#include "core/doctor/diagnose.hpp"
#include "core/export/picture.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/atomic_file.hpp"
#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/program.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

/// The format of `dot -T` that the options ask for, or nothing for DOT itself.
std::optional<std::string> format_of(const std::optional<std::string>& output, bool svg) {
    const std::string ending =
        lower(std::filesystem::path(output.value_or("")).extension().string());
    const bool is_dot = ending == ".dot" || ending == ".gv";
    const bool is_rendered = ending == ".svg" || ending == ".png" || ending == ".pdf" ||
                             ending == ".jpg" || ending == ".jpeg";
    if (svg && ending != ".svg" && (is_dot || is_rendered))
        throw Error(EINVAL, "--svg does not fit a file that ends in {}", ending);
    if (svg) return "svg";
    if (is_rendered) return ending.substr(1);
    if (is_dot || ending.empty()) return std::nullopt;
    throw Error(EINVAL,
                "--output: cannot tell a format from '{}'; end the name in .svg, .png, .pdf, .jpg "
                "or .dot",
                printable(ending));
}

/// The picture is still of use where the live machine's health cannot be read.
std::vector<doctor::Finding> findings_on(Topology& topology) {
    try {
        return doctor::diagnose(topology);
    } catch (const Error& error) {
        print_warnings(
            {fmt::format("no faults are marked, since doctor failed: {}", error.what())});
        return {};
    }
}

/// `dot` reads and writes files in memory, which unlike pipes can neither break nor fill up.
std::string rendered(const std::string& graph, const std::string& format) {
    const Descriptor input(memfd_create("graph", MFD_CLOEXEC));
    const Descriptor output(memfd_create("image", MFD_CLOEXEC));
    if (!input.is_open() || !output.is_open())
        throw Error(errno, "cannot hand the graph to dot: {}", error_text(errno));
    about("cannot hand the graph to dot", [&] { write_all(input.get(), graph); });
    lseek(input.get(), 0, SEEK_SET);
    // Where the caller ignores this signal, the kernel would discard dot's status.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));

    pid_t child = 0;
    try {
        child =
            start_program({"dot", "-T" + format}, {.input = input.get(), .output = output.get()});
    } catch (const Error& error) {
        throw Error(error.code(), "cannot run dot: {}; install Graphviz, or write a .dot file",
                    error.what());
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0)
        throw Error(EIO, "dot failed; without --svg and -o, draw prints what it was given");
    std::string image(
        static_cast<std::size_t>(std::max<off_t>(lseek(output.get(), 0, SEEK_END), 0)), '\0');
    if (pread(output.get(), image.data(), image.size(), 0) != std::ssize(image))
        throw Error(EIO, "cannot read what dot wrote");
    return image;
}

class DrawCommand : public Subcommand {
    void declare(Options& options) override {
        options.flag("--svg", svg_, "Write SVG, through Graphviz's dot");
        declare_output(options, output_);
    }

    int run(const Invocation& invocation) override {
        if (invocation.json) throw Error(EINVAL, "draw has no JSON; try map --json");
        const std::optional<std::string> format = format_of(output_, svg_);
        Topology topology = open(invocation);
        const std::vector<doctor::Finding> findings = findings_on(topology);
        const std::string graph = picture(topology, findings, invocation.verbose);
        write_output(output_, format ? rendered(graph, *format) : graph);
        return exit_done;
    }

    bool svg_ = false;
    std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_draw_command() { return std::make_unique<DrawCommand>(); }

}  // namespace ft::tools
