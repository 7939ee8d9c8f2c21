#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include <fmt/format.h>

#include "core/details.hpp"
#include "core/export/changes.hpp"
#include "core/export/launch.hpp"
#include "core/export/shell.hpp"
#include "tools/describe.hpp"
#include "tools/json.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

// As the shell and env(1) have them.
constexpr int exit_cannot_execute = 126;
constexpr int exit_not_found = 127;

using Words = std::vector<std::string>;

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

class RunCommand : public Subcommand {
    void declare(Options& options) override {
        declare_gpu(options, gpu_);
        declare_per_rank(options, per_rank_);
        options.flag("--own-cpus", own_cpus_, "Give this rank CPUs that no other rank gets");
        options.flag("-n,--dry-run", dry_run_, "Print what would be done");
        options.words("command", command_, 0, "COMMAND", "What to start, after --");
    }

    int run(const Invocation& invocation) override {
        if (command_.empty() && !dry_run_) throw Error(EINVAL, "give a command after --");
        if (invocation.json && !dry_run_) throw Error(EINVAL, "run has JSON only with --dry-run");

        const Topology topology = open_afresh(invocation);
        launch_ = plan_launch(topology, gpu_, per_rank_ ? Narrowing::per_rank : Narrowing::safe,
                              invocation.request,
                              topology.log.wants(LogLevel::warn) ? Words() : topology.warnings,
                              own_cpus_ ? CpuScope::own : CpuScope::near);
        print_warnings(launch_.target.variables.warnings);
        print_warnings(launch_.binding.warnings);

        if (!dry_run_) {
            if (!invocation.sample.empty())
                print_warnings({"the command gets the sample's made-up NICs; try --dry-run"});
            if (invocation.verbose) print_diagnostic(description(topology));
            return start();
        }
        if (invocation.json) {
            print_plan_json(topology);
        } else {
            fmt::print("{}", description(topology));
        }
        return exit_done;
    }

    [[nodiscard]] std::string description(const Topology& topology) const {
        std::string text;
        const auto comment = [&](const std::string& line) {
            text += "# " + printable(line) + "\n";
        };
        for (const Choice& choice : launch_.target.choices) {
            const auto [id, partition] = choice.slice;
            const Accelerator& accelerator = topology.machine.accelerators[id];
            comment(fmt::format(
                "accelerator: {} ({}{}), because {}", accelerator.pci.text(),
                model_name(topology.machine, accelerator),
                accelerator.partitions > 1 ? fmt::format(", partition {}", partition) : "",
                choice.why));
        }
        if (!launch_.target.choices.empty() || !launch_.target.rails.empty())
            comment("rails: " + (launch_.target.rails.empty()
                                     ? "none"
                                     : join(topology.labels(launch_.target.rails), " ")));
        comment("CPUs: " + (launch_.binding.cpus ? launch_.binding.cpus->text() : "unchanged"));
        const std::vector<std::uint32_t>& nodes = launch_.binding.memory_nodes;
        const std::vector<std::uint32_t>& spill = launch_.binding.spill_nodes;
        comment("memory: " + (nodes.empty() ? "unchanged" : name_of_nodes(nodes)) +
                (spill.empty() ? "" : ", then " + name_of_nodes(spill)));
        for (const std::string& note : launch_.target.variables.notes) comment("not set: " + note);
        for (auto [name, preset] : launch_.target.variables.kept) {
            preset.value = shell_word(preset.value);
            comment("already set: " + preset.text(name));
        }
        text += shell_lines(launch_.target.variables);
        if (command_.empty()) return text;
        text += "exec";
        for (const std::string& word : command_) text += " " + shell_word(word);
        return text + "\n";
    }

    void print_plan_json(const Topology& topology) const {
        Json body = target_json(topology, launch_.target);
        body["unset"] = launch_.target.variables.unset;
        body["cpus"] = json_of(launch_.binding.cpus ? launch_.binding.cpus->text() : "");
        body["memory_nodes"] = launch_.binding.memory_nodes;
        body["spill_nodes"] = launch_.binding.spill_nodes;
        body["command"] = command_;
        print_json(body);
    }

    int start() {
        print_warnings(bind_process(launch_.binding));
        for (const Variable& variable : launch_.target.variables.list)
            setenv(variable.name, variable.value.c_str(), 1);
        for (const std::string& name : launch_.target.variables.unset) unsetenv(name.c_str());
        execvp(command_.front().c_str(), pointers_to(command_).data());
        const int cause = errno;
        print_error(fmt::format("cannot run '{}': {}", command_.front(), error_text(cause)));
        return cause == ENOENT ? exit_not_found : exit_cannot_execute;
    }

    std::optional<std::string> gpu_;
    bool per_rank_ = false;
    bool own_cpus_ = false;
    bool dry_run_ = false;
    Words command_;
    Launch launch_;
};

}  // namespace

std::unique_ptr<Subcommand> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace ft::tools
