#include <cstdio>
#include <exception>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "config.h"
#include "tools/command.hpp"
#include "tools/samples.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

CLI::Option* add_setting(CLI::App& app, const std::string& names, std::optional<std::string>& value,
                         const std::string& type, const std::string& help) {
    const auto store = [&value](const std::string& text) { value = text; };
    return app.add_option_function<std::string>(names, store, help)->type_name(type);
}

/// A list may be given in one piece or in several.
void add_list(CLI::App& app, const std::string& names, std::optional<std::string>& value,
              const std::string& help) {
    const auto append = [&value](const std::vector<std::string>& pieces) {
        value = value.value_or("") + "," + join(pieces, ",");
    };
    app.add_option_function<std::vector<std::string>>(names, append, help)
        ->type_name("NICS")
        ->allow_extra_args(false);
}

/// They may stand before or after the subcommand.
void add_common_options(CLI::App& app, Invocation& invocation) {
    Request& request = invocation.request;
    const auto is_named = [](const std::string& text) {
        return text.empty() ? "the name is empty" : "";
    };
    add_setting(app, "-i,--input", request.input, "FILE",
                "Read hwloc, NCCL or RCCL XML; - is stdin")
        ->check(is_named);
    app.add_option("--sample", invocation.sample, "Use a built-in machine (listed below)")
        ->type_name("NAME")
        ->check(is_named);
    add_setting(app, "--overlay", request.overlay, "FILE", "Correct locality from NCCL XML");
    add_setting(app, "-p,--provider", request.provider, "PROVIDER",
                "Use this libfabric provider, as in fi_info");
    add_list(app, "--include", request.include, "Use only these names, globs or PCI addresses");
    add_list(app, "--exclude", request.exclude, "Never use these");
    app.add_flag("--json", invocation.json, "Print JSON");
    app.add_flag("-v,--verbose", invocation.verbose, "Show every NIC, in detail");
}

int run(int argc, char** argv) {
    Invocation invocation;
    CLI::App app("Shows which NICs should carry each accelerator's memory.", "fabtopo");
    app.set_version_flag("--version", "fabtopo " PACKAGE_VERSION, "Print the version and exit");
    add_common_options(app, invocation);
    app.require_subcommand(0, 1);
    app.footer("Samples:\n" + list_samples() + "\nSee fabtopo(1) for more.");

    using Subcommand = void (*)(const Invocation&);
    Subcommand chosen = run_map;
    const auto add = [&](const char* name, Subcommand subcommand, const char* help) {
        CLI::App* const parser = app.add_subcommand(name, help)->callback([&chosen, subcommand] {
            chosen = subcommand;
        });
        add_common_options(*parser, invocation);
        return parser;
    };
    add("map", run_map, "Accelerators and their rails (the default)");
    add("matrix", run_matrix, "The path from each accelerator to each NIC");
    add("explain", run_explain, "Why an accelerator gets its rails")
        ->add_option("accelerator", invocation.accelerator, "Its PCI address, or its # in the map")
        ->required();
    add("env", run_env, "The environment variables");

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& done) {
        return app.exit(done);
    } catch (const CLI::ParseError& error) {
        throw Error(EINVAL, "{} (see fabtopo --help)", error.what());
    }
    if (invocation.request.input && !invocation.sample.empty())
        throw Error(EINVAL, "give either --input or --sample");
    chosen(invocation);
    if (std::fflush(stdout) != 0)
        throw Error(errno, "cannot write the output: {}", error_text(errno));
    return exit_done;
}

}  // namespace
}  // namespace ft::tools

int main(int argc, char** argv) {
    try {
        return ft::tools::run(argc, argv);
    } catch (const std::exception& error) {
        static_cast<void>(
            std::fprintf(stderr, "fabtopo: %s\n", ft::printable(error.what()).c_str()));
        return ft::tools::exit_bad_input;
    }
}
