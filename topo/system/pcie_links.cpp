#include "topo/system/pcie_links.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/model/pcie_link.hpp"

namespace ft {
namespace {

/// The lower ends of the links above accelerators and NICs, each with whether a NIC is below it.
std::map<NodeId, bool> links_in_use(const Machine& machine) {
    std::map<NodeId, bool> links;
    const auto add_above = [&](NodeId device, bool is_nic) {
        machine.tree.walk_up(device, [&](NodeId place) {
            const Node& node = machine.tree[place];
            if (node.kind != NodeKind::port && node.address && node.link) links[place] |= is_nic;
        });
    };
    for (const Accelerator& accelerator : machine.accelerators) add_above(accelerator.node, false);
    for (const Nic& nic : machine.nics) {
        add_above(nic.node, true);
        add_above(nic.accelerator_side(), true);
        for (const NicMember& member : nic.members) add_above(member.node, true);
    }
    return links;
}

/// An idle accelerator drops to 2.5 or 5 GT/s. A link of one or two lanes is only for control, and
/// the plan knows it by its low rate.
bool may_be_idle(const PcieLink& link) { return link.megatransfers <= 5000U && link.lanes > 2U; }

/// A line of a stamp.
std::string stamp_attribute(const std::string& path) { return path + "=" + read_attribute(path); }

}  // namespace

PcieLink read_pcie_link(const std::filesystem::path& device, const std::string& which) {
    PcieLink link;
    const auto speed = leading_number(read_attribute(device / (which + "_link_speed")));
    if (speed >= 1 && speed <= 1e4)
        link.megatransfers = static_cast<std::uint32_t>(std::lround(*speed * 1000));
    const auto lanes =
        parse_integer<std::uint32_t>(read_attribute(device / (which + "_link_width")));
    if (lanes >= 1U && lanes <= 32U) link.lanes = lanes;
    return link;
}

std::string settle_pcie_links(Machine& machine, const Sysfs& sysfs) {
    Tree& tree = machine.tree;
    const auto folder_of = [&](NodeId node) {
        return sysfs.root() / "bus/pci/devices" / tree[node].address.value().text();
    };
    std::vector<std::string> stamp;
    for (const auto& [node, carries_nic] : links_in_use(machine)) {
        const std::filesystem::path folder = folder_of(node);
        const NodeId port = tree[node].parent;
        const bool has_port = tree[port].kind == NodeKind::port && tree[port].address;
        PcieLink most = read_pcie_link(folder, "max");
        if (const PcieLink other = has_port ? read_pcie_link(folder_of(port), "max") : PcieLink();
            rate_of(other))
            most = {std::min(most.megatransfers, other.megatransfers),
                    std::min(most.lanes, other.lanes)};
        const Bandwidth best = rate_of(most).value_or(Bandwidth());
        if (tree[node].link.value().speed_class() >= best.speed_class()) continue;

        // Stamped first, so that a link that trains just now fails the stamp.
        const std::string speed = stamp_attribute(folder / "current_link_speed");
        const std::string width = stamp_attribute(folder / "current_link_width");
        PcieLink link = read_pcie_link(folder, "current");
        if (!carries_nic && link.megatransfers && may_be_idle(link))
            link.megatransfers = std::max(link.megatransfers, most.megatransfers);
        if (const auto rate = rate_of(link)) {
            tree.set_link(node, *rate);
            if (has_port && tree[port].link) tree.set_link(port, *rate);
        }
        if (link.megatransfers < most.megatransfers) stamp.push_back(speed);
        if (link.lanes < most.lanes) stamp.push_back(width);
    }
    return join(stamp, "\n");
}

bool link_stamp_holds(std::string_view stamp) {
    return std::ranges::all_of(split(stamp, '\n'), [](const std::string& line) {
        return line == stamp_attribute(line.substr(0, line.rfind('=')));
    });
}

}  // namespace ft
