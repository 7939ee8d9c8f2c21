// The variables from which each worker of vLLM takes one NIC, by its GPU's PCI address.
#include <algorithm>
#include <map>
#include <set>

#include "core/export/formats.hpp"
#include "core/export/guest.hpp"
#include "core/export/serving.hpp"
#include "core/export/target.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

using NicOfAccelerator = std::map<AcceleratorId, NicId>;

/// The rails that an address names for vLLM, which takes the first RDMA device there by name.
std::set<NicId> rails_with_own_address(const Topology& topology) {
    const std::vector<Nic>& nics = topology.machine.nics;
    std::map<PciAddress, std::string> first_name;
    for (const Nic& nic : nics) {
        if (!nic.pci || nic.network == Network::ip) continue;
        std::string& first = first_name.try_emplace(*nic.pci, nic.name).first->second;
        first = std::min(first, nic.name);
    }
    std::set<NicId> rails;
    for (const NicId id : topology.plan.usable_nics()) {
        if (nics[id].pci && first_name.at(*nics[id].pci) == nics[id].name) rails.insert(id);
    }
    return rails;
}

/// Empty if some served accelerator has no rail among `candidates`.
NicOfAccelerator one_rail_each(const Topology& topology, const std::set<NicId>& candidates) {
    const auto rails = single_rails(topology.machine, topology.plan,
                                    [&](NicId id) { return candidates.contains(id); });
    NicOfAccelerator chosen;
    for (AcceleratorId id = 0; id < rails.size(); ++id) {
        if (!topology.plan.serves(id)) continue;
        const std::optional<NicId> rail = rails[id];
        if (!rail) return {};
        chosen[id] = *rail;
    }
    return chosen;
}

/// vLLM puts one port number after every device's name, so all the NICs must have the same.
NicOfAccelerator choose_vllm_nics(const Topology& topology) {
    std::map<std::uint32_t, std::set<NicId>> by_port;
    for (const NicId id : rails_with_own_address(topology))
        by_port[topology.machine.nics[id].port].insert(id);
    for (const auto& [port, rails] : by_port) {
        if (auto chosen = one_rail_each(topology, rails); !chosen.empty()) return chosen;
    }
    throw Error(ENODEV,
                "vLLM finds a NIC by its PCI address and takes one port number for all, and these "
                "rails cannot be named so; start each worker with `fabtopo run` instead");
}

std::vector<std::string> vllm_warnings(const Topology& topology, const NicOfAccelerator& chosen) {
    std::set<NicId> planned;
    std::set<NicId> used;
    for (const auto& [accelerator, nic] : chosen) {
        const std::vector<NicId>& share = topology.plan.accelerators[accelerator].rails;
        planned.insert(share.begin(), share.end());
        used.insert(nic);
    }
    std::vector<std::string> warnings;
    if (used.size() < planned.size()) {
        warnings.push_back(fmt::format(
            "vLLM takes one NIC for each GPU, so UCX will use only {} of the {} rails, and may be "
            "faster without these variables",
            used.size(), planned.size()));
    }
    if (!trim(environment("UCX_NET_DEVICES").value_or("")).empty()) {
        warnings.emplace_back(
            "UCX_NET_DEVICES is set, and vLLM adds its NICs to each worker's one; unset it");
    }
    return warnings;
}

}  // namespace

Export export_vllm(const Topology& topology, const ExportRequest& /*request*/) {
    const Machine& machine = topology.machine;
    require_real_addresses(machine, "vLLM's mapping");
    require_rdma_rails(topology, "vLLM");
    const NetworkRow& network = row_of(topology.plan.fabric.value().network);
    if (!network.has_verbs_devices)
        throw Error(ENODEV, "vLLM looks for its NICs among the verbs devices, and {} has none",
                    network.title);
    if (machine.accelerators.empty()) throw Error(ENODEV, "the machine has no accelerator");

    const NicOfAccelerator chosen = choose_vllm_nics(topology);
    std::vector<std::string> pairs;
    for (const auto& [accelerator, nic] : chosen) {
        pairs.push_back(machine.accelerators[accelerator].pci.text() + "=" +
                        machine.nics[nic].pci.value().text());
    }
    // vLLM would set NCCL's and NVSHMEM's variables for each worker too, which harms them.
    const std::vector<Variable> variables{
        {"VLLM_GPU_NIC_PCIE_MAPPING", join(pairs, ",")},
        {"VLLM_NIC_SELECTION_VARS",
         fmt::format("UCX_NET_DEVICES:{}", machine.nics[chosen.begin()->second].port)}};
    Export result{export_lines(variables), vllm_warnings(topology, chosen)};
    for (const Variable& variable : variables)
        result.json["variables"][variable.name] = variable.value;
    return result;
}

}  // namespace ft
