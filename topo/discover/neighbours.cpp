#include "topo/discover/neighbours.hpp"

#include <algorithm>
#include <future>
#include <set>

#include "topo/base/file.hpp"
#include "topo/discover/infiniband_neighbour.hpp"
#include "topo/discover/lldp.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

/// A bond gives its members its own address, and their firmware keeps the permanent one.
std::set<std::string> own_mac_addresses(const Sysfs& sysfs) {
    const fs::path interfaces = sysfs.root() / "class/net";
    std::set<std::string> addresses;
    for (const std::string& name : list_folder(interfaces)) {
        for (const char* const attribute : {"address", "bonding_slave/perm_hwaddr"})
            addresses.insert(read_attribute(interfaces / name / attribute));
    }
    addresses.erase("");
    return addresses;
}

/// Adds an interface and those that carry its traffic, since LLDP is heard only at the cable.
void add_carriers(std::set<std::string>& found, const Sysfs& sysfs, const std::string& name) {
    if (name.empty() || !found.insert(name).second) return;
    const fs::path interfaces = sysfs.root() / "class/net";
    const fs::path entry = interfaces / name;
    std::error_code error;
    const bool is_bridge = fs::exists(entry / "bridge", error);
    for (const std::string& lower : lower_interfaces(entry)) {
        // A bridge's other ports lead to containers and virtual machines.
        if (!is_bridge || !sysfs.hardware_of(interfaces / lower).device.empty())
            add_carriers(found, sysfs, lower);
    }
    // A virtual function uses its physical function's cable. That one's interfaces include the
    // representors of functions, whose ports have names such as "pf0vf1".
    for (const std::string& sibling : list_folder(entry / "device/physfn/net")) {
        if (read_attribute(interfaces / sibling / "phys_port_name").find("pf") ==
                std::string::npos &&
            read_attribute(interfaces / sibling / "dev_port") == read_attribute(entry / "dev_port"))
            found.insert(sibling);
    }
}

std::vector<Neighbour>* neighbours_of(Machine& machine, const Nic& nic) {
    for (NicHealth& health : machine.health.value().nics) {
        if (health.name == nic.name && health.port == nic.port) return &health.neighbours;
    }
    return nullptr;
}

using InfinibandAnswers = std::vector<std::pair<const Nic*, std::future<std::optional<Neighbour>>>>;

/// All ports are asked at once, so that silent switches cost the time of one.
InfinibandAnswers ask_infiniband_ports(const Machine& machine, const Sysfs& sysfs) {
    InfinibandAnswers answers;
    for (const Nic& nic : machine.nics) {
        if (nic.network != Network::infiniband || nic.state == PortState::down ||
            nic.manages_nvswitch)
            continue;
        answers.emplace_back(&nic, std::async(std::launch::async, ask_infiniband_neighbour,
                                              std::cref(nic), std::cref(sysfs)));
    }
    return answers;
}

/// A multi-plane port is asked through the ports of its card's management device.
void add_infiniband_neighbour(Machine& machine, const Nic& asked, const Neighbour& neighbour) {
    for (const Nic& nic : machine.nics) {
        const bool is_managed = asked.manages_subnet && !nic.manages_subnet &&
                                nic.network == Network::infiniband && nic.pci == asked.pci;
        auto* const known = &nic == &asked || is_managed ? neighbours_of(machine, nic) : nullptr;
        if (known != nullptr && std::ranges::count(*known, neighbour) == 0)
            known->push_back(neighbour);
    }
}

}  // namespace

void add_lldp_neighbours(Machine& machine, const Sysfs& sysfs, std::string_view text) {
    if (text.empty()) return;
    const std::vector<Neighbour> heard = read_lldp_neighbours(text, own_mac_addresses(sysfs));
    for (const Nic& nic : machine.nics) {
        auto* const known = neighbours_of(machine, nic);
        if (known == nullptr) continue;
        std::set<std::string> carriers;
        add_carriers(carriers, sysfs, nic.netdev);
        for (const NicMember& member : nic.members) add_carriers(carriers, sysfs, member.name);
        std::ranges::copy_if(heard, std::back_inserter(*known), [&](const Neighbour& neighbour) {
            return carriers.contains(neighbour.interface);
        });
    }
}

bool add_neighbours(Machine& machine, const Sysfs& sysfs, std::chrono::milliseconds limit) {
    InfinibandAnswers answers = ask_infiniband_ports(machine, sysfs);
    const std::optional<std::string> text = sysfs.is_redirected() ? "" : ask_lldpd(limit);
    if (text) add_lldp_neighbours(machine, sysfs, *text);
    for (auto& [nic, answer] : answers) {
        if (const auto neighbour = answer.get())
            add_infiniband_neighbour(machine, *nic, *neighbour);
    }
    return text.has_value();
}

}  // namespace ft
