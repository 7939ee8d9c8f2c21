#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "topo/model/health.hpp"
#include "topo/model/identity.hpp"
#include "topo/model/interconnect.hpp"
#include "topo/model/nic.hpp"
#include "topo/model/pci_address.hpp"
#include "topo/model/tree.hpp"

namespace ft {

/// An accelerator's place in Machine::accelerators. It is no runtime's ordinal.
using AcceleratorId = std::uint32_t;

struct Accelerator {
    PciAddress pci;
    NodeId node = Tree::root;
    Vendor vendor = Vendor::nvidia;
    std::uint32_t partitions = 1;
    bool has_mig_instance = false;  ///< Also with just one, which `partitions` does not show.
};

/// An accelerator, or one partition of it.
struct Slice {
    AcceleratorId accelerator = 0;
    std::uint32_t partition = 0;

    auto operator<=>(const Slice&) const = default;
};

/// A compute device as its kernel driver lists it, before any visibility variable.
struct DriverDevice {
    PciAddress pci;  ///< Of its accelerator.
    std::uint32_t partition = 0;
    PciAddress alias{};                        ///< The address that runtimes report for it.
    std::string uuid{};                        ///< "GPU-...". Empty if unknown; it may repeat.
    std::optional<std::uint32_t> driver_id{};  ///< KFD's gpu_id.
    bool accessible = true;                    ///< False if a container or cgroup hides it.
    std::string device_node{};  ///< "/dev/nvidia3" or "/dev/dri/renderD128". Empty if unknown.
};

struct NumaNode {
    std::uint32_t id = 0;  ///< The operating system's number.
    NodeId node = Tree::root;
    std::string cpus{};  ///< Its own CPUs, as "0-47,96-143". Empty if it has none, or if unknown.
};

/// Plain data. Every source fills one and calls normalize(); after that it is only read.
struct Machine {
    Tree tree;
    std::vector<Accelerator> accelerators;  ///< By address.
    std::vector<Nic> nics;                  ///< By address and port; those without an address last.
    std::vector<NumaNode> numa_nodes;       ///< By number.
    /// The firmware's relative latencies, by (from, to) NUMA node number. Often absent.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> numa_latency;
    /// Each vendor's in its driver's order. Absent for a vendor whose driver was not read.
    std::vector<DriverDevice> driver_devices;
    /// Nothing on the live machine, whose links Topology::interconnect() reads on first use.
    std::optional<Interconnect> interconnect = Interconnect();
    /// Accelerators and NICs that hwloc left out of a stored snapshot. Discovery leaves none out.
    std::vector<PciAddress> dropped;
    /// Only `doctor` and `capture` read these facts, and only a snapshot records them.
    std::optional<Health> health;
    std::vector<std::string> warnings;
    /// Why the source may lack accelerators or NICs that its machine has. Empty if it should not.
    std::string missing_devices;
    /// The IP addresses could not be listed, so subnets are unknown, and libfabric has offered no
    /// interface but loopback.
    bool ip_addresses_unknown = false;
    /// The source has no PCI addresses, so those here are invented and name no real device.
    bool made_up_addresses = false;
    /// Of the libfabric that listed the NICs, as FI_VERSION() encodes it.
    std::optional<std::uint32_t> libfabric_version;

    /// Adds a NUMA node, unless the machine has one of that number. Returns its place.
    NodeId ensure_numa_node(std::uint32_t id, NodeId parent = Tree::root);

    /// Throws an Error past the limit on devices.
    void check_size() const;

    /// Puts the lists in order, and marks the NICs whose ids say that they manage NVSwitches.
    /// Throws an Error if two functions have one address.
    void normalize();

    [[nodiscard]] std::optional<AcceleratorId> find_accelerator(PciAddress address) const noexcept;
    [[nodiscard]] std::size_t count_accelerators(Vendor vendor) const noexcept;

    /// The place of each PCI function.
    [[nodiscard]] std::map<PciAddress, NodeId> functions() const;

    /// For ordering only: the firmware's latency between the NUMA nodes of two places, else a
    /// figure on the same scale that follows the tree. Nothing where a NUMA node is unknown.
    [[nodiscard]] std::optional<std::uint64_t> numa_distance(NodeId from, NodeId to) const;
};

}  // namespace ft
