#include "core/export/target.hpp"

#include <map>
#include <utility>

#include <fmt/format.h>

#include "core/export/changes.hpp"
#include "core/export/hazards.hpp"
#include "core/export/mpich.hpp"
#include "core/launch/host_rank.hpp"
#include "core/transfer/rail_owner.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/plan/reach.hpp"

namespace ft {
namespace {

void warn_of_closed_accelerators(const Machine& machine, LaunchTarget& target) {
    const std::vector<bool> closed = outside_allocation(machine);
    std::vector<std::string> own;
    for (AcceleratorId id = 0; id < closed.size(); ++id) {
        if (!closed[id]) own.push_back(machine.accelerators[id].pci.text());
    }
    for (const Choice& choice : target.choices) {
        if (closed.empty() || !closed[choice.slice.accelerator]) continue;
        target.variables.warnings.push_back(
            fmt::format("this process may not open {}; it may open {}",
                        machine.accelerators[choice.slice.accelerator].pci.text(), in_words(own)));
    }
}

}  // namespace

std::vector<Choice> find_devices(const Machine& machine, const std::optional<std::string>& gpu) {
    if (gpu && trim(*gpu).empty()) throw Error(EINVAL, "--gpu is empty");
    std::vector<Choice> choices = process_devices(machine, gpu);
    if (const std::size_t visible = choices.empty() ? visible_slices(machine).size() : 0;
        visible > 0) {
        throw Error(EINVAL,
                    "{} accelerators are visible, and no local rank tells which is this process's; "
                    "choose one with --gpu, or give --gpu all",
                    visible);
    }
    return choices;
}

LaunchTarget find_target(const Topology& topology, const std::optional<std::string>& gpu,
                         Narrowing narrowing) {
    return target_of(topology, find_devices(topology.machine, gpu), narrowing,
                     IndexSet::allowed_cpus());
}

LaunchTarget target_of(const Topology& topology, std::vector<Choice> choices, Narrowing narrowing,
                       const std::optional<IndexSet>& cpus) {
    LaunchTarget target{std::move(choices)};
    if (!target.choices.empty()) {
        target.rails = even_rails_of(topology.plan, owner_of_choices(target.choices));
    } else if (const auto taken = rails_of_host_rank(topology, cpus)) {
        target.rails = narrowing == Narrowing::per_rank
                           ? with_spares_for_mpich(topology, taken->memory, taken->own)
                           : taken->own;
        target.host_memory = taken->memory;
    } else {
        return {.variables = {.warnings = {"no accelerator is visible, so no variable is set"}}};
    }
    Variables& variables = target.variables;
    variables = nic_variables(topology, target.rails, narrowing, target.choices);
    if (narrowing == Narrowing::safe) std::swap(variables.warnings, variables.host_warnings);
    for (std::string& hazard : job_hazards(topology, narrowing))
        variables.host_warnings.push_back(std::move(hazard));
    if (target.choices.empty() && !topology.machine.accelerators.empty())
        variables.host_warnings.emplace_back(
            "no accelerator is visible, so the rails are host memory's");
    warn_of_closed_accelerators(topology.machine, target);
    return target;
}

Json target_json(const Topology& topology, const LaunchTarget& target) {
    Json body{{"accelerator", nullptr},
              {"rails", Json::array()},
              {"variables", Json::object()},
              {"accelerators", Json::array()}};
    std::map<NicId, NodeId> first_user;
    for (const Choice& choice : target.choices) {
        const auto [id, partition] = choice.slice;
        const Accelerator& accelerator = topology.machine.accelerators[id];
        body["accelerators"].push_back(
            {{"pci", accelerator.pci.text()},
             {"partition", partition},
             {"numa", json_of(topology.machine.tree.numa_of(accelerator.node))},
             {"why", choice.why}});
        for (const NicId rail : even_rails(topology.plan.accelerators[id]))
            first_user.emplace(rail, accelerator.node);
    }
    for (const NicId rail : target.rails) first_user.emplace(rail, target.host_memory);
    if (target.choices.size() == 1) body["accelerator"] = body["accelerators"][0];
    for (const auto& [rail, from] : first_user)
        body["rails"].push_back(rail_json(topology, from, rail));
    body.update(variables_json(target.variables));
    return body;
}

Json variables_json(const Variables& variables) {
    Json body{{"variables", Json::object()}, {"kept", Json::object()}};
    for (const Variable& variable : variables.list)
        body["variables"][variable.name] = variable.value;
    for (const auto& [name, preset] : variables.kept) body["kept"][name] = preset.value;
    return body;
}

bool outlasts_an_export(const std::string& name) {
    return name.starts_with("FABTOPO_") || is_of_lnx(name);
}

Export export_of_variables(const Topology& topology, Variables variables, Json body,
                           VariableTest stays) {
    body["variables"] = variables_json(variables)["variables"];
    keep_presets(topology, variables);
    body["kept"] = variables_json(variables)["kept"];
    OwnVariables unrecorded;  // a later launch from this shell must give the warnings again
    tell_once_for_each_host(topology, variables, unrecorded);

    OwnVariables own;
    for (const Variable& variable : variables.list) own.add(variable.name, variable.value);
    replace_own_variables(std::move(own), stays, variables);
    return {shell_lines(variables), std::move(variables.warnings), std::move(body)};
}

}  // namespace ft
