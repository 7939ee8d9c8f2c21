#include "topo/formats/nccl_links.hpp"

#include <map>

#include "topo/formats/nccl_attributes.hpp"
#include "topo/formats/xml.hpp"
#include "topo/model/link_rates.hpp"
#include "topo/model/partitions.hpp"

namespace ft::nccl {
namespace {

void read_gpu_links(pugi::xml_node gpu, LinkKind kind, std::optional<Bandwidth> rate,
                    const Machine& machine, Interconnect& interconnect) {
    const Vendor vendor = kind == LinkKind::nvlink ? Vendor::nvidia : Vendor::amd;
    const auto own = accelerator_behind(machine, vendor, address(gpu.parent()));
    // By the address as written, since a link to each partition of a GPU is the same link.
    std::map<std::optional<PciAddress>, std::uint32_t> counts;
    for (const pugi::xml_node link : gpu.children(name_of(kind))) {
        if (!own) {
            throw bad_element(link, fmt::format("is inside <pci busid=\"{}\">, which is no {} GPU",
                                                address(gpu.parent()).text(), title_of(vendor)));
        }
        const std::uint32_t count = link_count(link);
        if (count == 0) continue;
        if (leads_to_switch(link)) {
            counts[std::nullopt] += count;
        } else if (const auto to = target(link)) {
            counts[to] += count;
        }
    }
    for (const auto& [alias, count] : counts) {
        // A target that this host lacks is a CPU, or a GPU that the job did not use.
        const auto to = alias ? accelerator_behind(machine, vendor, *alias) : std::nullopt;
        if (alias && (!to || to == own)) continue;
        interconnect.links.push_back(
            {machine.accelerators[*own].pci,
             to ? std::optional(machine.accelerators[*to].pci) : std::nullopt, kind, count,
             times(rate, count)});
    }
}

}  // namespace

Interconnect read_links(const std::vector<pugi::xml_node>& gpus, const Machine& machine) {
    Interconnect interconnect;
    for (const pugi::xml_node gpu : gpus) {
        require_known_children(gpu);
        read_gpu_links(gpu, LinkKind::nvlink, nvlink_rate(gpu.attribute("sm").as_uint()), machine,
                       interconnect);
        read_gpu_links(gpu, LinkKind::xgmi, xgmi_rate(gpu.attribute("gcn").value()), machine,
                       interconnect);
    }
    interconnect.normalize();
    return interconnect;
}

}  // namespace ft::nccl
