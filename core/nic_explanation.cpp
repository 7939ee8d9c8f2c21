#include "core/nic_explanation.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/model/names.hpp"

namespace ft {
namespace {

std::string what_and_where(const Topology& topology, NicId id) {
    const Nic& nic = topology.machine.nics[id];
    const NicUse& use = topology.plan.nics[id];
    std::string text = topology.label(id);
    if (nic.pci) text += fmt::format(" ({})", nic.pci->text());
    text += fmt::format(" is a NIC for {}, through provider {}", title_of(use.network),
                        name_of(use.provider));
    if (const auto numa = topology.machine.tree.numa_of(nic.node))
        text += fmt::format(", on NUMA node {}", *numa);
    if (use.bandwidth)
        text += fmt::format(", of {} Gb/s{}", use.bandwidth->gbps_text(), survey_remark(use));
    return text + ".";
}

std::string role_text(const NicUse& use) {
    constexpr std::array evidence{"as your filters or pins say", "as its network shows",
                                  "which is a guess from its place and kind",
                                  "as the survey found"};
    return fmt::format("Its role is \"{}\", {}.", name_of(use.role),
                       evidence.at(static_cast<std::size_t>(use.evidence)));
}

std::string part_in_plan(const Topology& topology, NicId id) {
    const Plan& plan = topology.plan;
    if (!plan.nics[id].usable())
        return fmt::format("It is unused, because {}.", plan.nics[id].reason);
    std::vector<std::string> users{counted(plan.users()[id].size(), "accelerator")};
    for (std::size_t index = 0; index < plan.numa_nodes.size(); ++index) {
        if (std::ranges::binary_search(plan.numa_nodes[index].rails, id)) {
            users.push_back(
                fmt::format("host memory on NUMA node {}", topology.machine.numa_nodes[index].id));
        }
    }
    return fmt::format("It is a rail of {}.", in_words(users));
}

}  // namespace

std::optional<NicId> nic_to_explain(const Topology& topology, std::string_view name) {
    const Machine& machine = topology.machine;
    if (accelerator_named(machine, name)) return std::nullopt;
    if (const auto nic = find_nic(machine, topology.plan, name)) return nic;
    throw Error(ENODEV,
                "there is no accelerator {}, and no NIC of that name; `fabtopo map -v` lists this "
                "machine's {} and {}",
                name, counted(machine.accelerators.size(), "accelerator"),
                counted(machine.nics.size(), "NIC"));
}

Explanation explain_nic(const Topology& topology, NicId id) {
    return {{what_and_where(topology, id) + " " + role_text(topology.plan.nics[id]) + " " +
             part_in_plan(topology, id)},
            remarks_on_nic(topology, id)};
}

}  // namespace ft
