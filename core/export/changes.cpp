#include "core/export/changes.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/export/hazards.hpp"
#include "core/export/selection.hpp"
#include "core/export/shell.hpp"
#include "core/launch/launcher.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// What the list that is set in place of `ours` does against the plan. Empty if nothing.
std::string harm_of_list(const Topology& topology, const Variable& ours, const std::string& name,
                         const std::string& value) {
    const std::vector<Nic>& nics = topology.machine.nics;
    std::vector<NicId> missing;
    for (const NicId id : ours.nics) {
        if (!selects(name, value, nics[id]).value_or(true)) missing.push_back(id);
    }
    if (missing.size() == ours.nics.size()) {
        return fmt::format("selects none of {} rails, which are {}",
                           ours.is_per_task ? "this task's" : "the", few_names(topology, missing));
    }
    // A list for a whole host rightly has more than one task's rails, or fewer.
    if (ours.is_per_task) return {};
    std::vector<NicId> strays;
    for (NicId id = 0; id < nics.size() && name != "NCCL_SOCKET_IFNAME"; ++id) {
        if (is_working_rdma_port(nics[id]) && !topology.plan.nics[id].usable() &&
            std::ranges::find(ours.nics, id) == ours.nics.end() &&
            selects(name, value, nics[id]).value_or(false))
            strays.push_back(id);
    }
    std::vector<std::string> harms;
    if (!missing.empty())
        harms.push_back(fmt::format("of the rails leaves out {}", few_names(topology, missing)));
    if (!strays.empty())
        harms.push_back(fmt::format("beside the rails selects {}", few_names(topology, strays)));
    return join(harms, ", and ");
}

void judge_preset(const Topology& topology, const Variable& ours, const std::string& name,
                  const Preset& preset, Variables& variables) {
    if (preset.is_conditional) return;
    std::string harm = ours.nics.empty() ? "" : harm_of_list(topology, ours, name, preset.value);
    if (!harm.empty()) {
        harm = "but " + harm;
    } else if (ours.otherwise != nullptr && name == ours.name && preset.value != ours.value) {
        harm = fmt::format("so {}", ours.otherwise);
    } else {
        return;
    }
    (ours.is_per_task ? variables.warnings : variables.host_warnings)
        .push_back(fmt::format("{} stays, {}", preset.text(name), harm));
}

/// Whether the user has vLLM set that variable in each of its workers.
bool is_left_to_vllm(const std::string& name, const Presets& presets, Variables& variables) {
    const char* const list = "VLLM_NIC_SELECTION_VARS";
    const auto preset = presets.find(list);
    const auto names_it = [&](const std::string& item) {
        return item.substr(0, item.find(':')) == name;
    };
    if (!preset || std::ranges::none_of(split(preset->value, ','), names_it)) return false;
    variables.kept.emplace(list, *preset);
    return true;
}

std::optional<LocalRank> readable_local_rank() {
    try {
        return local_rank();
    } catch (const Error&) {
        return std::nullopt;  // --gpu has taken its place
    }
}

}  // namespace

void keep_presets(const Topology& topology, Variables& variables) {
    const Presets presets(topology.machine);
    std::erase_if(variables.list, [&](const Variable& ours) {
        for (const char* const name : {ours.name, ours.rival}) {
            if (name == nullptr) continue;
            if (is_left_to_vllm(name, presets, variables)) return true;
            const auto preset = presets.find(name);
            // UCX comes with sections for other processors, and none of those selects NICs.
            if (!preset || (preset->is_conditional && name != std::string("UCX_NET_DEVICES")))
                continue;
            if (variables.kept.emplace(name, *preset).second)
                judge_preset(topology, ours, name, *preset, variables);
            return true;
        }
        return false;
    });
}

void tell_once_for_each_host(const Topology& topology, Variables& variables, OwnVariables& own) {
    const auto local = readable_local_rank();
    const OwnVariables outer = OwnVariables::from_environment();
    const std::string host = own_host_name();
    for (const std::string& warning : std::exchange(variables.host_warnings, {})) {
        const std::string of_host = fmt::format("on {}, {}", host, warning);
        own.add_told(of_host);
        if (outer.has_told(of_host) || (local && local->rank != 0)) continue;
        variables.warnings.push_back(local && topology.live ? of_host : warning);
    }
}

void replace_own_variables(OwnVariables own, VariableTest stays, Variables& variables) {
    const OwnVariables before = OwnVariables::from_environment();
    for (const std::string& name : before.names()) {
        if (own.has(name) || std::ranges::count(variables.list, name, &Variable::name) > 0)
            continue;
        if (stays(name)) {
            own.add(name, environment(name.c_str()).value_or(""));
        } else {
            variables.unset.push_back(name);
        }
    }
    if (!own.empty()) {
        variables.list.push_back({OwnVariables::variable, own.text()});
    } else if (!before.empty()) {
        variables.unset.emplace_back(OwnVariables::variable);
    }
}

std::string shell_lines(const Variables& variables) {
    std::string lines;
    for (const Variable& variable : variables.list)
        lines += fmt::format("export {}={}\n", variable.name, shell_word(variable.value));
    if (!variables.unset.empty()) lines += fmt::format("unset {}\n", join(variables.unset, " "));
    return lines;
}

}  // namespace ft
