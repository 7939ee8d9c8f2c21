#include <fmt/format.h>

#include "core/runtimes.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

struct RuntimeReport {
    RuntimeKind kind;
    std::vector<RuntimeDevice> devices{};
    std::string version{};
    std::string reason{};  ///< Why it is unavailable.
};

RuntimeReport report_on(const Runtimes& runtimes, RuntimeKind kind) {
    try {
        Runtime& runtime = runtimes.load(kind);
        return {kind, runtime.devices(), runtime.version()};
    } catch (const Error& error) {
        return {.kind = kind, .reason = error.what()};
    }
}

std::string agent_text(const RuntimeDevice& device) {
    return device.hsa_agent ? fmt::format("{:#x}", *device.hsa_agent) : "";
}

Json runtime_json(const Topology& topology, const RuntimeReport& report) {
    Json devices = Json::array();
    for (const RuntimeDevice& device : report.devices) {
        Json entry{{"ordinal", devices.size()},
                   {"pci", Json()},
                   {"partition", json_of(device.partition)},
                   {"hsa_agent", json_of(agent_text(device))},
                   {"rails", Json::array()},
                   {"doubt", json_of(device.doubt)}};
        if (device.accelerator) {
            const Accelerator& accelerator = topology.machine.accelerators[*device.accelerator];
            entry["pci"] = accelerator.pci.text();
            entry["rails"] = rails_json(topology, accelerator.node,
                                        topology.plan.accelerators[*device.accelerator]);
        }
        devices.push_back(entry);
    }
    return {{"name", name_of(report.kind)},
            {"available", report.reason.empty()},
            {"reason", json_of(report.reason)},
            {"version", json_of(report.version)},
            {"devices", devices}};
}

void print_runtime(const Topology& topology, const RuntimeReport& report) {
    const std::string title = fmt::format("{:<8}", fmt::format("{}:", name_of(report.kind)));
    if (!report.reason.empty()) {
        print_wrapped("unavailable: " + report.reason, title);
        return;
    }
    print_wrapped(counted(report.devices.size(), "device") +
                      (report.version.empty() ? "" : ", version " + report.version),
                  title);
    const bool has_agents = vendor_of(report.kind) == Vendor::amd;
    Table table;
    table.add_row({"ORDINAL", "ADDRESS", "PART", has_agents ? "HSA AGENT" : "", "RAILS"});
    std::vector<std::pair<std::string, std::vector<std::string>>> doubts;
    for (std::size_t ordinal = 0; ordinal < report.devices.size(); ++ordinal) {
        const RuntimeDevice& device = report.devices[ordinal];
        const auto id = device.accelerator;
        const std::string rails =
            id ? join(topology.labels(topology.plan.accelerators[*id].rails), " ") : unknown;
        table.add_row({std::to_string(ordinal),
                       id ? topology.machine.accelerators[*id].pci.text() : unknown,
                       text_of(device.partition),
                       has_agents && !device.hsa_agent ? unknown : agent_text(device),
                       rails.empty() ? "none" : rails});
        if (device.doubt.empty()) continue;
        if (doubts.empty() || doubts.back().first != device.doubt)
            doubts.push_back({device.doubt, {}});
        doubts.back().second.push_back(std::to_string(ordinal));
    }
    table.print();
    for (const auto& [doubt, ordinals] : doubts)
        print_wrapped(fmt::format("{}: {}", join(ordinals, " "), doubt), "  ? ");
}

class DevicesCommand : public Subcommand {
    int run(const Invocation& invocation) override {
        Topology topology = open(invocation);
        if (!topology.live) {
            topology.warnings.emplace_back(
                "the runtimes are this machine's, not the recording's; their devices are only "
                "looked up in it, by PCI address");
            print_warnings({topology.warnings.back()});
        }
        const Runtimes runtimes = runtimes_of(topology.machine);
        Json reports = Json::array();
        for (const RuntimeKind kind : all_runtimes) {
            const RuntimeReport report = report_on(runtimes, kind);
            if (invocation.json) {
                reports.push_back(runtime_json(topology, report));
            } else {
                print_runtime(topology, report);
            }
        }
        if (invocation.json) print_json({{"runtimes", reports}, {"warnings", topology.warnings}});
        return exit_done;
    }
};

}  // namespace

std::unique_ptr<Subcommand> make_devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace ft::tools
