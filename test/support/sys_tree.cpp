#include "test/support/sys_tree.hpp"

#include <fmt/format.h>

namespace ft::test {
namespace {

constexpr PciIdentity bridge{0x1000, 0xc030, 0x0604};
constexpr unsigned ports_per_switch = 6;

SysTree::Path host_bridge(PciAddress address) {
    return fmt::format("sys/devices/pci{:04x}:{:02x}", address.domain, address.bus);
}

}  // namespace

SysTree::SysTree() : fsroot_("HWLOC_FSROOT", scratch_.path()) {
    write("sys/devices/system/cpu", {{"online", "0-1"}, {"possible", "0-1"}});
    write("sys/devices/system/node", {{"online", "0-1"}});
    for (const unsigned socket : {0U, 1U}) {
        const std::string mask = std::to_string(1U << socket);
        write(fmt::format("sys/devices/system/cpu/cpu{}/topology", socket),
              {{"package_cpus", mask},
               {"core_cpus", mask},
               {"physical_package_id", std::to_string(socket)},
               {"core_id", "0"}});
        write(fmt::format("sys/devices/system/node/node{}", socket),
              {{"cpumap", mask}, {"distance", socket == 0 ? "10 21" : "21 10"}});
    }
}

void SysTree::write(const Path& folder, const Attributes& attributes) {
    std::filesystem::create_directories(root() / folder);
    for (const auto& [name, value] : attributes) scratch_.write(folder / name, value + "\n");
}

void SysTree::link(const Path& from, const Path& to) const {
    std::filesystem::create_directories(root() / from.parent_path());
    std::filesystem::create_symlink(to.lexically_relative(from.parent_path()), root() / from);
}

SysTree::Path SysTree::add_pci(const Path& parent, PciAddress address, const PciIdentity& identity,
                               unsigned secondary, unsigned subordinate) {
    Path folder = parent / address.text();
    write(folder, {{"vendor", fmt::format("0x{:04x}", *identity.vendor)},
                   {"device", fmt::format("0x{:04x}", *identity.device)},
                   {"class", fmt::format("0x{:04x}00", *identity.class_code)},
                   {"local_cpus", address.bus < 0x80 ? "1" : "2"},
                   {"current_link_speed", "32.0 GT/s PCIe"},
                   {"current_link_width", "16"}});
    std::string config(256, '\0');
    config[0x0e] = secondary != 0 ? 1 : 0;  // header type
    config[0x18] = static_cast<char>(address.bus);
    config[0x19] = static_cast<char>(secondary);
    config[0x1a] = static_cast<char>(subordinate);
    scratch_.write(folder / "config", config);
    link(Path("sys/bus/pci/devices") / address.text(), folder);
    return folder;
}

void SysTree::pci_switch(unsigned bus, std::uint32_t domain) {
    const auto at = [&](unsigned number, unsigned device) {
        return PciAddress{domain, static_cast<std::uint8_t>(number),
                          static_cast<std::uint8_t>(device), 0};
    };
    const unsigned last = bus + 2 + ports_per_switch;
    const Path root_port = add_pci(host_bridge(at(bus, 0)), at(bus, 1), bridge, bus + 1, last);
    const Path upstream = add_pci(root_port, at(bus + 1, 0), bridge, bus + 2, last);
    for (unsigned port = 0; port < ports_per_switch; ++port) {
        const unsigned below = bus + 3 + port;
        port_to_bus_[{domain, below}] = add_pci(upstream, at(bus + 2, port), bridge, below, below);
    }
}

SysTree::Path SysTree::function(const std::string& address, const PciIdentity& identity) {
    const PciAddress parsed = PciAddress::parse(address).value();
    const auto port = port_to_bus_.find({parsed.domain, parsed.bus});
    return add_pci(port != port_to_bus_.end() ? port->second : host_bridge(parsed), parsed,
                   identity);
}

SysTree::Path SysTree::class_entry(const std::string& kind, const std::string& name,
                                   const Path& device, const Attributes& attributes) {
    Path folder = (device.empty() ? "sys/devices/virtual" : device) / kind / name;
    write(folder, attributes);
    link(Path("sys/class") / kind / name, folder);
    if (!device.empty()) link(folder / "device", device);
    return folder;
}

SysTree::Path SysTree::netdev(const std::string& name, const Path& device,
                              const Attributes& attributes) {
    Path folder =
        class_entry("net", name, device, {{"operstate", "up"}, {"type", "1"}, {"dev_port", "0"}});
    write(folder, attributes);
    return folder;
}

SysTree::Path SysTree::rdma(const std::string& name, const Path& device,
                            const std::string& link_layer, const Attributes& attributes) {
    Path folder = class_entry("infiniband", name, device,
                              {{"node_type", "1: CA"},
                               {"ports/1/state", "4: ACTIVE"},
                               {"ports/1/rate", "400 Gb/sec (4X NDR)"},
                               {"ports/1/link_layer", link_layer}});
    write(folder, attributes);
    return folder;
}

}  // namespace ft::test
