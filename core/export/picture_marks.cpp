#include "core/export/picture_marks.hpp"

#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ft {

std::vector<std::string> Mark::lines() const {
    std::vector<std::string> result;
    if (!problems.empty()) result.push_back(fmt::format("problem: {}", fmt::join(problems, ", ")));
    if (!warnings.empty()) result.push_back(fmt::format("warning: {}", fmt::join(warnings, ", ")));
    return result;
}

PictureMarks::PictureMarks(const Topology& topology, std::span<const doctor::Finding> findings)
    : nics_(topology.machine.nics.size()), places_(topology.machine.tree.size()) {
    const Machine& machine = topology.machine;
    std::map<PciAddress, Mark*> by_address;
    const auto add_with_switches = [&](NodeId device, bool has_box) {
        machine.tree.walk_up(device, [&](NodeId node) {
            const Node& place = machine.tree[node];
            if (place.address && (node == device ? has_box : place.kind == NodeKind::pci_switch))
                by_address.emplace(*place.address, &places_[node]);
        });
    };
    for (const Accelerator& accelerator : machine.accelerators)
        add_with_switches(accelerator.node, true);
    // Several NICs can have one address.
    std::map<std::pair<std::string, std::optional<PciAddress>>, Mark*> by_name;
    for (NicId id = 0; id < machine.nics.size(); ++id) {
        const doctor::Device device = doctor::nic_device(topology, id);
        by_name.emplace(std::pair(device.name, device.pci), &nics_[id]);
        add_with_switches(machine.nics[id].node, false);
        if (const auto second = machine.nics[id].data_direct) add_with_switches(*second, true);
    }

    for (const doctor::Finding& finding : findings) {
        const doctor::Device& device = finding.device;
        const doctor::Status status = finding.diagnosis.status;
        if (status < doctor::Status::warning) continue;
        Mark* mark = &elsewhere_;
        if (const auto nic = by_name.find({device.name, device.pci}); nic != by_name.end()) {
            mark = nic->second;
        } else if (device.pci && by_address.contains(*device.pci)) {
            mark = by_address[*device.pci];
        }
        (status == doctor::Status::problem ? mark->problems : mark->warnings).insert(finding.check);
    }
}

}  // namespace ft
