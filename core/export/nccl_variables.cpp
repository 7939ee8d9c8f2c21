#include "core/export/nccl_variables.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/export/hazards.hpp"
#include "core/export/presets.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr std::size_t most_nccl_ports = 32;

/// On the other networks, NCCL needs a plugin.
bool has_built_in_transport(Network network) {
    return network == Network::infiniband || network == Network::roce;
}

/// The working ports that NCCL_NET_FORCE_MERGE names. NCCL does not start without them.
std::vector<NicId> force_merged_nics(const Topology& topology, const Presets& presets,
                                     Variables& variables) {
    const char* const name = "NCCL_NET_FORCE_MERGE";
    const auto preset = presets.find(name);
    if (!preset) return {};
    std::set<std::string> devices;
    for (const std::string& group : split(preset->value, ';')) {
        for (const std::string& item : split(group, ','))
            devices.insert(item.substr(0, item.find(':')));
    }
    std::vector<NicId> named;
    std::vector<NicId> others;
    for (NicId id = 0; id < topology.machine.nics.size(); ++id) {
        const Nic& nic = topology.machine.nics[id];
        // NCCL adds "_dma" to the name of a NIC with data direct.
        if (!is_working_rdma_port(nic) ||
            (devices.erase(nic.name) + devices.erase(nic.name + "_dma") == 0 &&
             (named.empty() || topology.machine.nics[named.back()].name != nic.name)))
            continue;
        named.push_back(id);
        if (!topology.plan.nics[id].usable()) others.push_back(id);
    }
    if (!devices.empty()) {
        variables.warnings.push_back(
            fmt::format("NCCL will not start: {} names {}, and this host has no such working port",
                        preset->text(name), in_words({devices.begin(), devices.end()})));
    } else if (!others.empty()) {
        variables.warnings.push_back(fmt::format("NCCL also gets {}, off the rails, since {} stays",
                                                 few_names(topology, others), preset->text(name)));
    }
    return named;
}

/// NCCL would keep the first ports and leave the last GPUs none, so the GPUs take turns.
std::set<NicId> fit_nccl_limit(const Plan& plan, const std::vector<NicId>& rails,
                               std::set<NicId> kept) {
    for (std::size_t turn = 0; turn < rails.size(); ++turn) {
        for (AcceleratorId id = 0; id < plan.accelerators.size(); ++id) {
            const std::vector<NicId>& own = plan.accelerators[id].rails;
            if (kept.size() < most_nccl_ports && plan.serves(id) && turn < own.size() &&
                std::ranges::find(rails, own[turn]) != rails.end())
                kept.insert(own[turn]);
        }
    }
    for (const NicId id : rails) {
        if (kept.size() < most_nccl_ports) kept.insert(id);
    }
    return kept;
}

void warn_of_disabled_rdma(const Presets& presets, bool is_built_in, Variables& variables) {
    const auto warn = [&](const std::string& preset) {
        variables.warnings.push_back(preset + " stays, and keeps NCCL on TCP and off the rails");
    };
    if (const auto net = presets.find("NCCL_NET"); net && lower(net->value) == "socket")
        return warn(net->text("NCCL_NET"));
    const auto off = presets.find("NCCL_IB_DISABLE");
    if (is_built_in && off && leading_number(off->value).value_or(0) != 0)
        warn(off->text("NCCL_IB_DISABLE"));
}

/// NCCL prefers any RDMA port to the interfaces that it is given.
void keep_nccl_on_ip(const Machine& machine, const Presets& presets, Variables& variables) {
    bool has_port = false;
    bool has_plugins_port = false;
    for (const Nic& nic : machine.nics) {
        if (!is_working_rdma_port(nic)) continue;
        has_port = true;
        has_plugins_port = has_plugins_port || !has_built_in_transport(nic.network);
    }
    if (!has_port) return;
    // With NCCL_NET=IB, NCCL would not start without that transport.
    variables.list.push_back(
        {.name = "NCCL_IB_DISABLE",
         .value = "1",
         .rival = "NCCL_NET",
         .otherwise = has_plugins_port ? nullptr : "NCCL leaves the rails for RDMA"});
    if (has_plugins_port) variables.list.push_back({"NCCL_NET", "Socket"});
    if (const auto net = presets.find("NCCL_NET"); net && lower(net->value) != "socket") {
        variables.warnings.push_back(net->text("NCCL_NET") +
                                     " stays, so NCCL may use RDMA ports that are no rails");
    }
}

}  // namespace

bool needs_separate_slots(const Machine& machine, const std::vector<NicId>& nics) {
    if (machine.made_up_addresses) return false;
    const auto functions = machine.functions();
    return std::ranges::any_of(nics, [&](NicId id) {
        const Nic& nic = machine.nics[id];
        if (!nic.pci || nic.pci->device == 0 || !has_built_in_transport(nic.network)) return false;
        const auto first = functions.find({nic.pci->domain, nic.pci->bus, 0, 0});
        if (first == functions.end()) return true;
        // A virtual function has its card's vendor, and a device id of its own.
        const Node& own = machine.tree[nic.node];
        const Node& card = machine.tree[first->second];
        return card.parent != own.parent || card.identity.vendor != own.identity.vendor ||
               card.identity.device == own.identity.device;
    });
}

void add_nccl_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Variables& variables) {
    const Presets presets(topology.machine);
    const Network network = topology.plan.fabric.value().network;
    // NCCL compares prefixes unless the list starts with "=". NVSHMEM compares names.
    if (network == Network::ip) {
        variables.list.push_back({.name = "NCCL_SOCKET_IFNAME",
                                  .value = "=" + join(device_names(topology, rails), ","),
                                  .nics = rails});
        return keep_nccl_on_ip(topology.machine, presets, variables);
    }
    const bool is_built_in = has_built_in_transport(network);
    warn_of_disabled_rdma(presets, is_built_in, variables);
    if (!row_of(network).has_verbs_devices) return;

    std::vector<NicId> ports = rails;
    if (is_built_in) {
        const std::vector<NicId> merged = force_merged_nics(topology, presets, variables);
        const auto kept = fit_nccl_limit(topology.plan, rails, {merged.begin(), merged.end()});
        ports.assign(kept.begin(), kept.end());
        if (rails.size() > most_nccl_ports) {
            variables.warnings.push_back(
                fmt::format("NCCL takes only {} of the {} rails; they are spread over the GPUs",
                            most_nccl_ports, rails.size()));
        }
    }
    variables.list.push_back({.name = "NCCL_IB_HCA",
                              .value = "=" + join(port_names(topology, ports), ","),
                              .nics = is_built_in ? ports : std::vector<NicId>()});
    if (needs_separate_slots(topology.machine, ports)) {
        variables.list.push_back({.name = "NCCL_IB_MERGE_VFS",
                                  .value = "0",
                                  .otherwise = "NCCL takes the NICs of one bus for one card"});
    }
    variables.list.push_back({.name = "NVSHMEM_HCA_LIST",
                              .value = join(port_names(topology, rails), ","),
                              .rival = "NVSHMEM_HCA_PE_MAPPING",
                              .nics = is_built_in ? rails : std::vector<NicId>()});
}

}  // namespace ft
