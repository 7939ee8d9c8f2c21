#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "test/support/scratch.hpp"
#include "topo/model/identity.hpp"

namespace ft::test {

inline constexpr PciIdentity h100{0x10de, 0x2330, 0x0302};
inline constexpr PciIdentity mi300x{0x1002, 0x74a1, 0x1200};
inline constexpr PciIdentity connectx_ib{0x15b3, 0x1021, 0x0207};
inline constexpr PciIdentity connectx_ethernet{0x15b3, 0x1021, 0x0200};
inline constexpr PciIdentity ethernet{0x8086, 0x1521, 0x0200};
inline constexpr PciIdentity efa{0x1d0f, 0xefa1, 0x0200};

/// A made-up /sys of two sockets with a NUMA node each, which is HWLOC_FSROOT while it exists.
/// Buses below 0x80 are on node 0, the others on node 1. Paths are relative to the root.
class SysTree {
public:
    using Path = std::filesystem::path;
    using Attributes = std::map<std::string, std::string>;

    SysTree();

    /// A root port on `bus`, and a switch on the next. Its ports lead to bus + 3 and onwards.
    void pci_switch(unsigned bus, std::uint32_t domain = 0);
    /// Below the switch that covers its bus, else directly on a host bridge.
    Path function(const std::string& address, const PciIdentity& identity);

    /// An entry of /sys/class/KIND, with a `device` link unless `device` is empty.
    Path class_entry(const std::string& kind, const std::string& name, const Path& device,
                     const Attributes& attributes = {});
    Path netdev(const std::string& name, const Path& device, const Attributes& attributes = {});
    /// Port 1 is active at 400 Gb/s, unless `attributes` say otherwise.
    Path rdma(const std::string& name, const Path& device, const std::string& link_layer,
              const Attributes& attributes = {});

    void write(const Path& folder, const Attributes& attributes);
    void link(const Path& from, const Path& to) const;
    [[nodiscard]] const Path& root() const { return scratch_.path(); }

private:
    Path add_pci(const Path& parent, PciAddress address, const PciIdentity& identity,
                 unsigned secondary = 0, unsigned subordinate = 0);

    Scratch scratch_;
    ScopedEnv fsroot_;
    std::map<std::pair<std::uint32_t, unsigned>, Path> port_to_bus_;  // by domain and bus
};

}  // namespace ft::test
