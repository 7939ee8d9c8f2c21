// The table of subcommands. Each is in the file of its name.
#pragma once

#include <array>
#include <memory>

#include "tools/command.hpp"

namespace ft::tools {

using MakeSubcommand = std::unique_ptr<Subcommand>();
MakeSubcommand make_map_command, make_matrix_command, make_explain_command, make_devices_command,
    make_cluster_command, make_run_command, make_export_command, make_doctor_command,
    make_capture_command, make_diff_command, make_fleet_command, make_draw_command,
    make_env_command, make_survey_command;

/// Which of the common options matter to a subcommand. Its help lists only those.
enum class Reads {
    nothing,
    live,     ///< This machine, with the options that choose its NICs.
    files,    ///< Machines that its arguments name, with the options that shape their plans.
    facts,    ///< The machine that --input or --sample names, without a plan.
    machine,  ///< That machine, with its plan.
};

struct SubcommandRow {
    const char* name;
    const char* summary;
    const char* examples;  ///< Shell lines for its help, which a test runs.
    MakeSubcommand* make;
    Reads reads = Reads::machine;
    const char* json = "Print JSON";  ///< The help of --json. Null where it does nothing.
    const char* verbose = nullptr;    ///< The help of --verbose, likewise.
};

/// In the order of the help. The first is the default.
inline constexpr auto subcommand_rows = std::to_array<SubcommandRow>({
    {.name = "map",
     .summary = "Accelerators and their rails (the default)",
     .examples = "fabtopo\n"
                 "fabtopo map --sample mixed --exclude mlx5_0",
     .make = make_map_command,
     .verbose = "Show every NIC, in detail"},
    {.name = "matrix",
     .summary = "Each accelerator's path to each NIC and each peer",
     .examples = "fabtopo matrix --sample mi300x-roce",
     .make = make_matrix_command,
     .verbose = "Show the unused NICs too"},
    {.name = "explain",
     .summary = "Why an accelerator gets its rails; who uses a NIC",
     .examples = "fabtopo explain 0000:13:00.0\n"
                 "fabtopo explain mlx5_0",
     .make = make_explain_command},
    {.name = "devices",
     .summary = "Each runtime's ordinals, with address and rails",
     .examples = "fabtopo devices",
     .make = make_devices_command},
    {.name = "cluster",
     .summary = "Tiers, groups and odd hosts, from ranks' records",
     .examples = "srun fabtopo cluster --record > job.jsonl\n"
                 "fabtopo cluster job.jsonl --check\n"
                 "fabtopo cluster job.jsonl --pair 0 1 -v",
     .make = make_cluster_command,
     .verbose = "List in full; with --pair, the rails too"},
    {.name = "run",
     .summary = "Start a command on an accelerator's rails",
     .examples = "srun --cpu-bind=none fabtopo run -- ./train\n"
                 "fabtopo run --sample mi300x-roce --gpu 3 --dry-run",
     .make = make_run_command,
     .json = "With --dry-run: print JSON",
     .verbose = "Say what is done, on standard error"},
    {.name = "export",
     .summary = "The plan as variables, or as a library's file",
     .examples = "lines=$(fabtopo export env --gpu 0000:13:00.0) && eval \"$lines\"\n"
                 "fabtopo export nccl -o nccl-topo.xml",
     .make = make_export_command,
     .json = "Print JSON, where the format has it"},
    {.name = "doctor",
     .summary = "Check the way from each accelerator to its rails",
     .examples = "fabtopo doctor --probe\n"
                 "fabtopo doctor --expect good.json --brief",
     .make = make_doctor_command,
     .verbose = "Name the healthy devices too"},
    {.name = "survey",
     .summary = "Find out which NICs reach another host's, and how fast",
     .examples = "fabtopo survey -o site.jsonl -- ssh node2 fabtopo survey --peer",
     .make = make_survey_command,
     .reads = Reads::live,
     .verbose = "List every host and finding"},
    {.name = "capture",
     .summary = "Write a snapshot for -i, as for a bug report",
     .examples = "fabtopo capture -o report.json\n"
                 "sudo fabtopo capture --keep-identifiers -o good.json",
     .make = make_capture_command,
     .reads = Reads::facts,
     .json = nullptr},
    {.name = "diff",
     .summary = "How two machines differ",
     .examples = "fabtopo diff good.json node1.json\n"
                 "ssh node2 fabtopo capture | fabtopo diff -",
     .make = make_diff_command},
    {.name = "fleet",
     .summary = "Which of many machines differ from the majority",
     .examples = "fabtopo fleet node*.json",
     .make = make_fleet_command,
     .reads = Reads::files,
     .verbose = "List every file and difference"},
    {.name = "draw",
     .summary = "A picture, as Graphviz DOT or SVG",
     .examples = "fabtopo draw -o machine.svg",
     .make = make_draw_command,
     .json = nullptr,
     .verbose = "Give every switch and NIC its own box"},
    {.name = "env",
     .summary = "The environment variables",
     .examples = "FABTOPO_EXCLUDE=mlx5_0 fabtopo env",
     .make = make_env_command,
     .reads = Reads::nothing},
});

}  // namespace ft::tools
