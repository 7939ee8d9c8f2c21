#include <algorithm>
#include <cstdio>
#include <exception>
#include <span>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "config.h"
#include "tools/hints.hpp"
#include "tools/out_of_memory.hpp"
#include "tools/samples.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/load/helper.hpp"

namespace ft::tools {
namespace {

CLI::Option* add_setting(CLI::App& app, const std::string& names, std::optional<std::string>& value,
                         const std::string& type, const std::string& help) {
    const auto store = [&value](const std::string& text) { value = text; };
    return app.add_option_function<std::string>(names, store, help)->type_name(type);
}

/// A list may be given in one piece or in several.
CLI::Option* add_list(CLI::App& app, const std::string& names, std::optional<std::string>& value,
                      const std::string& type, const std::string& help) {
    const auto append = [&value](const std::vector<std::string>& pieces) {
        value = value.value_or("") + "," + join(pieces, ",");
    };
    return app.add_option_function<std::vector<std::string>>(names, append, help)
        ->type_name(type + ",...")
        ->allow_extra_args(false);
}

/// Scripts pass the same options to every subcommand, so those that do not matter are still taken.
void list_if(bool matters, std::initializer_list<CLI::Option*> options) {
    for (CLI::Option* const option : options) {
        if (!matters) option->group("");
    }
}

/// They may stand before or after the subcommand.
void add_common_options(CLI::App& app, const SubcommandRow& row, Invocation& invocation) {
    Request& request = invocation.request;
    const auto is_named = [](const std::string& text) {
        return text.empty() ? "the name is empty" : "";
    };
    list_if(row.reads >= Reads::facts,
            {add_setting(app, "-i,--input", request.input, "FILE",
                         "Read a recording or a snapshot; - is stdin")
                 ->check(is_named),
             app.add_option("--sample", invocation.sample, "Use a built-in machine (listed below)")
                 ->type_name("NAME")
                 ->check(is_named)});
    list_if(row.reads >= Reads::files,
            {add_setting(app, "--overlay", request.overlay, "FILE",
                         "Apply NCCL XML or a saved KFD topology"),
             add_setting(app, "--host", request.host, "HOST",
                         "Pick one of the hosts in an input, overlay or survey")});
    const bool plans = row.reads == Reads::files || row.reads == Reads::machine;
    list_if(plans || row.reads == Reads::live,
            {add_setting(app, "-p,--provider", request.provider, "PROVIDER",
                         "Use this libfabric provider, as in fi_info"),
             add_list(app, "--include", request.include, "NIC",
                      "Use only these names, globs, addresses, subnets"),
             add_list(app, "--exclude", request.exclude, "NIC", "Never use these")});
    list_if(plans, {add_list(app, "--pin", request.pin, "GPU=NIC[+NIC]",
                             "Give these accelerators these rails"),
                    add_setting(app, "--scope", request.scope, "SCOPE",
                                "share, or closest for all the closest NICs"),
                    add_setting(app, "--survey", request.survey, "FILE",
                                "Plan with what `fabtopo survey` found"),
                    add_setting(app, "--wiring", request.wiring, "WIRING",
                                "subnets, routed, isolated or isolated,routed")});
    const auto add_flag = [&](const char* names, bool& value, const char* help) {
        list_if(help != nullptr, {app.add_flag(names, value, help != nullptr ? help : "")});
    };
    add_flag("--json", invocation.json, row.json);
    add_flag("-v,--verbose", invocation.verbose, row.verbose);
    app.footer("Examples:\n  " + join(split(row.examples, '\n'), "\n  ") + "\n\n" +
               (row.reads >= Reads::facts ? "Samples:\n" + list_samples() + "\n" : "") +
               "See fabtopo(1) for more.");
}

/// CLI11 writes "..." after an option that may be repeated, and "x 2" after one that takes two
/// words. Neither can be typed that way.
class HelpFormatter : public CLI::Formatter {
    std::string make_option_opts(const CLI::Option* option) const override {
        std::string text;
        for (int word = 0; option->nonpositional() && word < option->get_expected_min(); ++word)
            text += " " + option->get_type_name();
        return text;
    }
};

class ParserOptions : public Options {
public:
    ParserOptions(CLI::App& app, std::span<char*> argv) : app_(app), argv_(argv) {}

    void flag(const char* names, bool& value, const char* help) override {
        app_.add_flag(names, value, help);
    }
    void optional(const char* names, std::optional<std::string>& value, const char* type,
                  const char* help) override {
        add_setting(app_, names, value, type, help);
    }
    void required(const char* names, std::string& value, const char* type,
                  const char* help) override {
        app_.add_option(names, value, help)->type_name(type)->required();
    }
    void list(const char* names, std::optional<std::string>& value, const char* type,
              const char* help) override {
        add_list(app_, names, value, type, help);
    }
    void files(const char* names, std::vector<std::string>& values, const char* help) override {
        app_.add_option(names, values, help)->required();
    }
    void words(const char* names, std::vector<std::string>& values, int count, const char* type,
               const char* help) override {
        CLI::Option* const option = app_.add_option(names, values, help)->type_name(type);
        if (count > 0) {
            option->expected(count)->allow_extra_args(false);
        } else {
            app_.positionals_at_end();
            // CLI11 splits a word such as "[a,b]", so they are taken from the end of argv instead.
            app_.parse_complete_callback([&app = app_, argv = argv_, option, &values] {
                values.assign(argv.end() - std::ranges::count(app.parse_order(), option),
                              argv.end());
            });
        }
    }

private:
    CLI::App& app_;
    std::span<char*> argv_;
};

const SubcommandRow* row_named(std::string_view name) {
    const auto row = std::ranges::find(subcommand_rows, name, &SubcommandRow::name);
    return row != subcommand_rows.end() ? &*row : nullptr;
}

[[noreturn]] void refuse_usage(const CLI::App& app, const CLI::ParseError& error) {
    const std::vector<CLI::App*> parsed = app.get_subcommands();
    const std::vector<std::string> left = app.remaining(true);
    const SubcommandRow* const row = parsed.empty() ? nullptr : row_named(parsed[0]->get_name());
    const bool writes = !parsed.empty() && parsed[0]->get_option_no_throw("-o") != nullptr;
    if (const std::string hint = left.empty() ? "" : hint_for(left.front(), row, writes);
        !hint.empty())
        throw Error(EINVAL, "{}", hint);
    throw Error(EINVAL, "{} (see fabtopo {}{}--help)", error.what(),
                row != nullptr ? row->name : "", row != nullptr ? " " : "");
}

int print_help(CLI::App& app, const std::optional<std::string>& topic) {
    if (topic && *topic != "help" && row_named(*topic) == nullptr) {
        const std::string hint = hint_for(*topic, nullptr);
        throw Error(EINVAL, "{}", hint.empty() ? "help takes the name of a subcommand" : hint);
    }
    app.clear();  // or it would tell of the subcommand that it has parsed
    fmt::print("{}", topic ? app.get_subcommand(*topic)->help(app.get_name()) : app.help());
    return exit_done;
}

int run(int argc, char** argv) {
    Invocation invocation;
    CLI::App app("Shows which NICs should carry each accelerator's memory.", "fabtopo");
    app.formatter(std::make_shared<HelpFormatter>());
    app.set_version_flag("--version", "fabtopo " PACKAGE_VERSION, "Print the version and exit");
    add_common_options(app, subcommand_rows.front(), invocation);
    app.require_subcommand(0, 1);

    std::vector<std::unique_ptr<Subcommand>> subcommands;
    Subcommand* chosen = nullptr;
    for (const SubcommandRow& row : subcommand_rows) {
        Subcommand* const subcommand = subcommands.emplace_back(row.make()).get();
        if (chosen == nullptr) chosen = subcommand;
        CLI::App* const parser = app.add_subcommand(row.name, row.summary);
        parser->callback([&chosen, subcommand] { chosen = subcommand; });
        ParserOptions options(*parser, {argv, argv + argc});
        subcommand->declare(options);
        add_common_options(*parser, row, invocation);
    }
    std::optional<std::string> topic;
    CLI::App* const help = app.add_subcommand("help", "This help, or a subcommand's")
                               ->footer("Examples:\n  fabtopo help doctor");
    add_setting(*help, "subcommand", topic, "NAME", "The one to tell of");

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& done) {
        return app.exit(done);
    } catch (const CLI::ParseError& error) {
        refuse_usage(app, error);
    }
    if (help->parsed()) return print_help(app, topic);
    if (invocation.request.input && !invocation.sample.empty())
        throw Error(EINVAL, "give either --input or --sample");
    const int status = chosen->run(invocation);
    if (std::fflush(stdout) != 0)
        throw Error(errno, "cannot write the output: {}", error_text(errno));
    return status;
}

}  // namespace
}  // namespace ft::tools

int main(int argc, char** argv) {
    ft::tools::exit_when_out_of_memory();
    ft::helper::allow_loading_libfabric();
    try {
        return ft::tools::run(argc, argv);
    } catch (const std::exception& error) {
        ft::tools::print_error(error.what());
        return ft::tools::exit_bad_input;
    }
}
