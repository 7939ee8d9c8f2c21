// What the map tells of each device besides its rails, for the command and the C API alike.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/topology.hpp"
#include "topo/plan/flow.hpp"

namespace ft {

/// "H100", else the vendor.
std::string model_name(const Machine& machine, const Accelerator& accelerator);

/// A text is empty where it is unknown.
struct AcceleratorDetails {
    std::string cpus{};  ///< The nearest ones, as "0-47,96-143".
    std::string uuid{};  ///< Of its first partition.
    std::string device_node{};
    std::optional<PciAddress> root_bus{};
    bool accessible = true;  ///< False if its driver says that this process may not open it.
    bool pinned = false;
};

/// By accelerator.
std::vector<AcceleratorDetails> accelerator_details(const Topology& topology);

struct NicDetails {
    std::string device_node{};  ///< "/dev/infiniband/uverbs3". Empty if none is known.
    std::optional<PciAddress> root_bus{};
    std::optional<PciAddress> data_direct{};
    std::optional<Bandwidth>
        flow_rate{};  ///< What one flow gets, if that is less than its bandwidth.
    bool pcie_rate_only = false;
};

NicDetails nic_details(const Topology& topology, NicId id);

/// "pci0000:4a", as sysfs and Kubernetes spell a root bus. Empty if it is unknown.
std::string root_bus_name(std::optional<PciAddress> root_bus);

/// The places in Machine::numa_nodes of the nodes with CPUs or devices. Where a recording has no
/// CPUs at all, that is every node.
std::vector<std::size_t> populated_numa_nodes(const Machine& machine);

/// The address of the device whose port or link it is.
std::optional<PciAddress> address_of(const Machine& machine, const Bottleneck& bottleneck);

/// "the port of mlx5_0 and 3 more", "the PCIe link of switch 0000:41:00.0".
std::string describe(const Topology& topology, const Bottleneck& bottleneck);

/// "mlx5_0 75%", for each rail.
std::vector<std::string> describe(const Topology& topology, const MemoryRails& memory);

/// NICs that have the same thing said of them, in the order of their first mention.
class NicsByRemark {
public:
    using Entry = std::pair<std::string, std::vector<NicId>>;

    void add(const std::string& remark, NicId id);
    [[nodiscard]] const std::vector<Entry>& entries() const noexcept { return entries_; }

private:
    std::vector<Entry> entries_;
    std::map<std::string, std::size_t> places_;
};

/// The NICs that are no rails, by their reasons.
NicsByRemark unused_nics(const Plan& plan);

}  // namespace ft
