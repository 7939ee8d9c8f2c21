#include "topo/system/pcie_links.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include <fmt/format.h>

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

/// What the link would be under load, where an idle one would rise to `busy_megatransfers`. That is
/// 0 for a link that never idles.
PcieLink busy_link(const std::filesystem::path& folder, std::uint32_t busy_megatransfers) {
    PcieLink link = read_pcie_link(folder, "current");
    if (link.megatransfers && *link.megatransfers <= idle_megatransfers)
        link.megatransfers = std::max(*link.megatransfers, busy_megatransfers);
    return link;
}

/// "32000 x16 32000 /sys/bus/pci/devices/0000:53:00.0" is a line of a stamp.
std::string stamp_line(const PcieLink& link, std::uint32_t busy_megatransfers,
                       const std::string& folder) {
    return fmt::format("{} x{} {} {}", link.megatransfers.value_or(0), link.lanes.value_or(0),
                       busy_megatransfers, folder);
}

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
    const auto most_megatransfers = [&](NodeId node) {
        return read_pcie_link(folder_of(node), "max").megatransfers;
    };
    std::vector<std::string> stamp;
    for (const auto& [node, carries_nic] : links_in_use(machine)) {
        const NodeId port = tree[node].parent;
        const bool has_port = tree[port].kind == NodeKind::port && tree[port].address;
        std::uint32_t busy = carries_nic ? 0 : most_megatransfers(node).value_or(0);
        if (busy > 0 && has_port) busy = std::min(busy, most_megatransfers(port).value_or(busy));
        const PcieLink link = busy_link(folder_of(node), busy);
        stamp.push_back(stamp_line(link, busy, folder_of(node)));
        // A link of one or two lanes is only for control, and the plan knows it by its low rate.
        const std::optional<Bandwidth> rate = rate_of(link);
        if (!rate || (!carries_nic && link.lanes <= 2U) ||
            rate->speed_class() == tree[node].link.value().speed_class())
            continue;
        tree.set_link(node, *rate);
        if (has_port && tree[port].link) tree.set_link(port, *rate);
    }
    return join(stamp, "\n");
}

bool link_stamp_holds(std::string_view stamp) {
    return std::ranges::all_of(split(stamp, '\n'), [](const std::string& line) {
        std::istringstream words(line);
        std::string passed_over;
        std::uint32_t busy = 0;
        std::string folder;
        std::getline(words >> passed_over >> passed_over >> busy >> std::ws, folder);
        return line == stamp_line(busy_link(folder, busy), busy, folder);
    });
}

}  // namespace ft
