#include "core/export/launch.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/export/changes.hpp"
#include "core/transfer/rail_sets.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Hands on a file by a name that holds in any folder. Returns false for standard input or a pipe,
/// which can be read only once, and with --host, which has no variable. A variable that is set is
/// then emptied.
bool hand_on_file(Setting setting, const std::optional<std::string>& given, bool picks_host,
                  std::vector<Variable>& variables) {
    const std::string name = resolve(setting, given);
    std::error_code failure;
    const std::filesystem::path path = std::filesystem::canonical(name, failure);
    const bool lasts = !picks_host && name != "-" &&
                       (std::filesystem::is_regular_file(path, failure) ||
                        std::filesystem::is_directory(path, failure));
    if (lasts ? given.has_value() : !resolve(setting).empty())
        variables.push_back({name_of(setting), lasts ? path.string() : ""});
    return lasts || name.empty();
}

/// The target's rails as a value of FABTOPO_PIN. Empty if that cannot name them.
std::string pins_for(const Topology& topology, const LaunchTarget& target) {
    std::set<AcceleratorId> accelerators;
    for (const Choice& choice : target.choices) accelerators.insert(choice.slice.accelerator);
    std::vector<std::string> pins;
    for (const AcceleratorId id : accelerators) {
        std::vector<std::string> ports;
        for (const NicId rail : even_rails(topology.plan.accelerators[id])) {
            const Nic& nic = topology.machine.nics[rail];
            if (nic.name.empty() || nic.name.find_first_of(",=+/*?[") != std::string::npos)
                return {};
            ports.push_back(fmt::format("{}:{}", nic.name, nic.port));
        }
        if (ports.empty()) return {};
        pins.push_back(topology.machine.accelerators[id].pci.text() + "=" + join(ports, "+"));
    }
    return join(pins, ",");
}

/// Our own variables, with which the program's plan gives it the same rails.
void hand_on(const Topology& topology, const Request& options, Narrowing narrowing,
             LaunchTarget& target, OwnVariables& own) {
    std::vector<Variable>& variables = target.variables.list;
    const bool picks_host = options.host.has_value();
    const bool has_input = hand_on_file(Setting::input, options.input, picks_host, variables);
    const bool has_overlay = hand_on_file(Setting::overlay, options.overlay, picks_host, variables);
    const bool has_survey = hand_on_file(Setting::survey, options.survey, picks_host, variables);
    const bool has_files = has_input && has_overlay && has_survey;
    std::optional<std::string> wiring = options.wiring;
    if (const auto found = wiring_to_state(topology); found && !has_survey)
        wiring = name_of(*found);
    // The program would share out again the few NICs that libfabric still offers it, or would plan
    // another machine. Otherwise there are no pins, since they replace the weights and the closest
    // NICs.
    const bool must_pin = narrowing == Narrowing::per_rank || !has_files;
    const std::string pins = must_pin ? pins_for(topology, target) : "";
    const bool has_outer_pins = OwnVariables::from_environment().has(name_of(Setting::pin));
    const std::optional<std::string> users_pins =
        has_outer_pins && !options.pin ? environment(OwnVariables::users_pins) : options.pin;
    // An inner `run` that can plan the same machine goes back to the user's pins.
    if (!pins.empty() && has_files) {
        own.add(name_of(Setting::pin), pins);
        if (const std::string replaced =
                has_outer_pins ? users_pins.value_or("") : resolve(Setting::pin, users_pins);
            !replaced.empty()) {
            variables.push_back({OwnVariables::users_pins, replaced});
            own.add(OwnVariables::users_pins, replaced);
        }
    }
    for (const auto& [setting, value] : {std::pair(Setting::provider, options.provider),
                                         {Setting::include, options.include},
                                         {Setting::exclude, options.exclude},
                                         {Setting::pin, pins.empty() ? users_pins : pins},
                                         {Setting::scope, options.scope},
                                         {Setting::wiring, wiring},
                                         {Setting::host_gbps, options.host_gbps}}) {
        if (value) variables.push_back({name_of(setting), join(split(*value, ','), ",")});
    }
}

/// The value of --gpu for FABTOPO_ACCELERATOR. A number would name another device in a program that
/// sets a visibility variable, so the addresses take its place. An address cannot name a partition,
/// and "all" follows what is visible.
std::string lasting_names(const Machine& machine, const std::string& gpu,
                          const std::vector<Choice>& choices) {
    const auto is_number = [](const std::string& name) {
        return parse_integer<std::size_t>(name).has_value();
    };
    if (std::ranges::none_of(split(gpu, ','), is_number)) return gpu;
    std::vector<std::string> addresses;
    for (const Choice& choice : choices) {
        const Accelerator& accelerator = machine.accelerators[choice.slice.accelerator];
        if (accelerator.partitions > 1) return gpu;
        addresses.push_back(accelerator.pci.text());
    }
    return join(addresses, ",");
}

/// The task's devices as if no outer `run` had named any. Empty if nothing else tells.
std::vector<Choice> devices_without_outer_choice(const Machine& machine) {
    try {
        return process_devices(machine, "");
    } catch (const Error&) {
        return {};
    }
}

}  // namespace

Launch plan_launch(const Topology& topology, const std::optional<std::string>& gpu,
                   Narrowing narrowing, const Request& options,
                   const std::vector<std::string>& warnings_of_open, CpuScope cpus) {
    const char* const accelerator = name_of(Setting::accelerator);
    const bool has_outer_choice = !gpu && OwnVariables::from_environment().has(accelerator);
    const std::vector<Choice> afresh =
        has_outer_choice ? devices_without_outer_choice(topology.machine) : std::vector<Choice>();
    const std::vector<Choice> choices =
        afresh.empty() ? find_devices(topology.machine, gpu) : afresh;
    Launch launch{.binding = choose_binding(topology, choices, cpus)};
    launch.target = target_of(topology, choices, narrowing,
                              launch.binding.cpus ? launch.binding.cpus : IndexSet::allowed_cpus());
    Variables& variables = launch.target.variables;
    variables.host_warnings.insert(variables.host_warnings.begin(), warnings_of_open.begin(),
                                   warnings_of_open.end());
    keep_presets(topology, variables);
    if (gpu) {
        variables.list.push_back(
            {accelerator, lasting_names(topology.machine, *gpu, launch.target.choices)});
    }
    OwnVariables own;
    for (const Variable& variable : variables.list) own.add(variable.name, variable.value);
    if (has_outer_choice && afresh.empty()) own.add(accelerator, resolve(Setting::accelerator));
    // An option wins over our own variable, so these replace what is set.
    hand_on(topology, options, narrowing, launch.target, own);
    tell_once_for_each_host(topology, variables, own);
    replace_own_variables(std::move(own), is_of_lnx, variables);
    return launch;
}

}  // namespace ft
