// The variables for a server of vLLM. From two of them each worker takes one NIC for UCX, by its
// GPU's PCI address.
#include <algorithm>
#include <map>
#include <set>

#include "core/export/formats.hpp"
#include "core/export/guest.hpp"
#include "core/export/serving.hpp"
#include "core/export/target.hpp"
#include "core/export/ucx.hpp"
#include "core/export/views.hpp"
#include "core/unweighted.hpp"
#include "topo/base/error.hpp"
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
                "rails cannot be named so; start the server with `fabtopo run --gpu all` instead");
}

/// The NVIDIA GPUs of the machine or the pod, whatever the visibility variables say.
std::vector<Choice> vllm_devices(const Topology& topology) {
    const std::vector<Accelerator>& accelerators = topology.machine.accelerators;
    if (accelerators.empty()) throw Error(ENODEV, "the machine has no accelerator");
    std::vector<Choice> choices;
    for (AcceleratorId id = 0; id < accelerators.size(); ++id) {
        if (topology.plan.serves(id) && accelerators[id].vendor == Vendor::nvidia)
            choices.push_back({{id, 0}, "vLLM may use it"});
    }
    if (choices.empty()) {
        throw Error(ENODEV,
                    "vLLM finds the PCI addresses only of NVIDIA's GPUs, and on others the mapping "
                    "kills each worker; start the server with `fabtopo run --gpu all` instead");
    }
    return choices;
}

/// Why UCX is better off without the mapping. Empty if it is not.
std::string why_no_mapping(const Topology& topology, const NicOfAccelerator& chosen) {
    if (const auto preset = Presets(topology.machine).find("UCX_NET_DEVICES");
        preset && !trim(preset->value).empty())
        return preset->text("UCX_NET_DEVICES") + " stays";
    if (!ucx_transports_off_the_rails(topology).empty()) return "UCX would reach no other host";
    std::set<NicId> planned;
    std::set<NicId> used;
    for (const auto& [accelerator, nic] : chosen) {
        const std::vector<NicId> share = even_rails(topology.plan.accelerators[accelerator]);
        planned.insert(share.begin(), share.end());
        used.insert(nic);
    }
    if (used.size() == planned.size()) return {};
    return fmt::format(
        "it takes one NIC for each GPU, and would use only {} of the {} rails; UCX gets them all",
        used.size(), planned.size());
}

/// vLLM would add the NICs of UCX_NET_DEVICES to each worker's own, so the mapping takes its place.
/// It could also narrow NCCL's and NVSHMEM's variables, which would harm them.
void use_mapping(const Machine& machine, const NicOfAccelerator& chosen, Variables& variables) {
    std::erase_if(variables.list, [](const Variable& one) {
        return std::string_view(one.name).starts_with("UCX_");
    });
    std::vector<std::string> pairs;
    for (const auto& [accelerator, nic] : chosen) {
        pairs.push_back(machine.accelerators[accelerator].pci.text() + "=" +
                        machine.nics[nic].pci.value().text());
    }
    const char* const mapping = "VLLM_GPU_NIC_PCIE_MAPPING";
    const char* const selection = "VLLM_NIC_SELECTION_VARS";
    const auto [gpu, nic] = *chosen.begin();
    variables.list.insert(
        variables.list.begin(),
        {{mapping, join(pairs, ","), selection},
         {selection, fmt::format("UCX_NET_DEVICES:{}", machine.nics[nic].port), mapping}});
    if (has_gpu_initiated_transport(machine, gpu, nic)) {
        variables.host_warnings.emplace_back(
            "vLLM's mapping cannot name UCX's GPU-initiated transport; for NIXL-EP, which needs "
            "it, start the server with `fabtopo run --gpu all` instead");
    }
}

}  // namespace

Export export_vllm(const Topology& topology, const ExportRequest& /*request*/) {
    const Topology whole = with_hidden_nics(topology).value_or(topology);
    require_real_addresses(whole.machine, "vLLM's mapping");
    require_verbs_rails(whole, "vLLM");
    Variables variables = target_of(topology, vllm_devices(whole), Narrowing::safe).variables;
    const NicOfAccelerator chosen = choose_vllm_nics(whole);
    if (const std::string why = why_no_mapping(whole, chosen); why.empty()) {
        use_mapping(whole.machine, chosen, variables);
    } else {
        variables.host_warnings.push_back("vLLM's mapping is not set: " + why);
    }
    return export_of_variables(topology, std::move(variables));
}

}  // namespace ft
