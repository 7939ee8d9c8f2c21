#include "topo/formats/nccl_links.hpp"

#include <map>
#include <set>

#include "topo/formats/nccl_attributes.hpp"
#include "topo/formats/xml.hpp"
#include "topo/model/link_rates.hpp"
#include "topo/model/partitions.hpp"

namespace ft::nccl {
namespace {

void read_gpu_links(pugi::xml_node gpu, LinkKind kind, std::optional<Bandwidth> rate,
                    const Machine& machine, const std::set<PciAddress>& switches,
                    Interconnect& interconnect) {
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
        // RCCL gives a switch's class to a target that sysfs lacks, as it does a partition's alias.
        const auto to = target(link);
        if (to && accelerator_behind(machine, vendor, *to)) {
            counts[to] += count;
        } else if (leads_to_switch(link) || (to && switches.contains(*to))) {
            counts[std::nullopt] += count;
        }  // else it is a CPU, or a GPU that the job did not use
    }
    for (const auto& [alias, count] : counts) {
        const auto to = alias ? accelerator_behind(machine, vendor, *alias) : std::nullopt;
        if (to == own) continue;
        interconnect.links.push_back(
            {machine.accelerators[*own].pci,
             to ? std::optional(machine.accelerators[*to].pci) : std::nullopt, kind, count,
             times(rate, count)});
    }
}

}  // namespace

Interconnect read_links(const std::vector<pugi::xml_node>& gpus, const Machine& machine) {
    std::set<PciAddress> switches;
    for (NodeId node = 0; node < machine.tree.size(); ++node) {
        constexpr std::uint16_t class_other_bridge = 0x0680;
        const Node& place = machine.tree[node];
        if (place.address && place.identity.class_code == class_other_bridge &&
            place.identity.vendor.value_or(0x10de) == 0x10de)
            switches.insert(*place.address);
    }
    Interconnect interconnect;
    for (const pugi::xml_node gpu : gpus) {
        require_known_children(gpu);
        read_gpu_links(gpu, LinkKind::nvlink, nvlink_rate(gpu.attribute("sm").as_uint()), machine,
                       switches, interconnect);
        read_gpu_links(gpu, LinkKind::xgmi, xgmi_rate(gpu.attribute("gcn").value()), machine,
                       switches, interconnect);
    }
    interconnect.normalize();
    return interconnect;
}

}  // namespace ft::nccl
