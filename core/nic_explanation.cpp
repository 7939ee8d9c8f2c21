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
    return fmt::format("Its role is \"{}\", {}.", name_of(use.role), evidence_text(use));
}

std::string part_in_plan(const Topology& topology, NicId id) {
    const Plan& plan = topology.plan;
    if (!plan.nics[id].usable())
        return fmt::format("It is unused, because {}.", plan.nics[id].reason);
    std::vector<std::string> users;
    if (const std::size_t count = plan.users()[id].size())
        users.push_back(counted(count, "accelerator"));
    for (std::size_t index = 0; index < plan.numa_nodes.size(); ++index) {
        if (std::ranges::binary_search(plan.numa_nodes[index].rails, id)) {
            users.push_back(
                fmt::format("host memory on NUMA node {}", topology.machine.numa_nodes[index].id));
        }
    }
    if (users.empty()) return "It is usable, but no accelerator or NUMA node needs it.";
    return fmt::format("It is a rail of {}.", in_words(users));
}

std::string neighbour_text(const Neighbour& neighbour, const Nic& nic) {
    const bool is_own = neighbour.interface.empty() || neighbour.interface == nic.netdev;
    return fmt::format("port {} of {}{}", neighbour.switch_port,
                       neighbour.switch_name.empty()
                           ? neighbour.switch_id
                           : fmt::format("{} ({})", neighbour.switch_name, neighbour.switch_id),
                       is_own ? "" : " through " + neighbour.interface);
}

std::string gid_text(const RoceGid& gid, const Nic& nic) {
    constexpr std::array addresses{"IPv4", "IPv6", "link-local"};
    return fmt::format("{} (RoCE v{}, {}{})", gid.index, gid.roce_version,
                       addresses.at(static_cast<std::size_t>(gid.address)),
                       gid.interface == nic.netdev ? "" : ", on " + gid.interface);
}

void add_port_sentences(std::vector<std::string>& sentences, const NicHealth& facts,
                        const Nic& nic) {
    std::vector<std::string> items;
    for (const Neighbour& neighbour : facts.neighbours)
        items.push_back(neighbour_text(neighbour, nic));
    if (!items.empty()) {
        sentences.push_back(fmt::format("It is cabled to {}.", in_words(items)));
    } else if (nic.network == Network::infiniband) {
        sentences.emplace_back("Its switch is unknown; only root can ask the switch for its name.");
    } else if (nic.network == Network::roce || nic.network == Network::ip) {
        sentences.emplace_back(
            "Its switch is unknown; to learn it, run lldpd, and let this user run lldpcli.");
    }
    items.clear();
    if (facts.rdma_mtu_bytes)
        items.push_back(fmt::format("{} bytes for RDMA", *facts.rdma_mtu_bytes));
    if (facts.mtu_bytes) items.push_back(fmt::format("{} bytes for IP", *facts.mtu_bytes));
    if (!items.empty()) sentences.push_back(fmt::format("Its MTU is {}.", in_words(items)));
    if (!facts.gids) return;
    items.clear();
    for (const RoceGid& gid : *facts.gids) items.push_back(gid_text(gid, nic));
    sentences.push_back(items.empty()
                            ? "It has no usable GID."
                            : fmt::format("Its usable GID indexes are {}.", in_words(items)));
}

std::string health_text(const Machine& machine, const Nic& nic) {
    const auto [port, function] = health_of_nic(machine, nic);
    std::vector<std::string> sentences;
    if (port != nullptr) add_port_sentences(sentences, *port, nic);
    if (function != nullptr && !function->firmware.empty())
        sentences.push_back(fmt::format("Its firmware is {}.", function->firmware));
    if (function != nullptr && !function->driver_version.empty()) {
        sentences.push_back(
            fmt::format("Its driver is {} {}.", function->driver, function->driver_version));
    }
    return join(sentences, " ");
}

}  // namespace

const char* evidence_text(const NicUse& use) {
    constexpr std::array texts{"as your filters or pins say", "as its network or hardware shows",
                               "guessed from its PCIe position, model and speed",
                               "as the survey found"};
    return texts.at(static_cast<std::size_t>(use.evidence));
}

HealthOfNic health_of_nic(const Machine& machine, const Nic& nic) {
    if (!machine.health) return {};
    const auto& functions = machine.health->pci;
    const auto function = nic.pci ? functions.find(*nic.pci) : functions.end();
    return {machine.health->find_nic(nic.name, nic.port),
            function != functions.end() ? &function->second : nullptr};
}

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
    Explanation explanation{{what_and_where(topology, id) + " " +
                             role_text(topology.plan.nics[id]) + " " + part_in_plan(topology, id)},
                            remarks_on_nic(topology, id)};
    if (std::string facts = health_text(topology.machine, topology.machine.nics[id]);
        !facts.empty())
        explanation.paragraphs.push_back(std::move(facts));
    return explanation;
}

}  // namespace ft
