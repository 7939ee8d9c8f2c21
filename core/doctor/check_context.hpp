#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/doctor/checks.hpp"

namespace ft::doctor {

/// A PCI vendor and device id. Only devices of one model are held against each other.
using Model = std::pair<std::optional<std::uint16_t>, std::optional<std::uint16_t>>;

/// The highest value that at least half of them reach. There must be one.
template <typename Value>
Value reached_by_half(std::vector<Value> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

/// What one check looks at, and where it puts its findings.
class CheckContext {
public:
    CheckContext(const Topology& subject, const char* check, std::vector<Finding>& findings);

    const Topology& topology;
    const Machine& machine;
    const Plan& plan;
    const Health* const health;  ///< Null for a recording without these facts.
    /// Those to judge: all but the ones that a pod or a job was not given.
    const std::vector<AcceleratorId> accelerators;
    const bool is_in_allocation;  ///< Whether this process may not open some accelerator.

    void report(Device device, Diagnosis diagnosis, std::optional<LinkState> link = {}) const;
    void report_accelerator(AcceleratorId id, Diagnosis diagnosis) const;
    void report_nic(NicId id, Diagnosis diagnosis) const;

    /// Null where they were not read.
    [[nodiscard]] const PciHealth* pci_facts(std::optional<PciAddress> address) const;
    [[nodiscard]] const RdmaHealth* rdma_facts(NicId id) const;

    /// The bridges above a function as the kernel has them, the nearest first.
    [[nodiscard]] std::vector<PciAddress> bridges_above(PciAddress address) const;
    [[nodiscard]] bool in_virtual_machine() const;

    [[nodiscard]] Model model_at(NodeId function) const;
    /// The accelerators to judge, by model and number of partitions.
    [[nodiscard]] std::vector<std::vector<AcceleratorId>> twins() const;
    /// How many RDMA ports of an accelerator itself are up.
    [[nodiscard]] std::size_t own_ports_up(AcceleratorId id) const;

private:
    const char* check_;
    std::vector<Finding>& findings_;
};

// nic_checks.cpp
void check_access(const CheckContext& context);
void check_ports(const CheckContext& context);
void check_partitions(const CheckContext& context);
void check_routes(const CheckContext& context);
void check_data_direct(const CheckContext& context);

// plan_checks.cpp
void check_rails(const CheckContext& context);
void check_balance(const CheckContext& context);
void check_distance(const CheckContext& context);
void check_locality(const CheckContext& context);
void check_dropped(const CheckContext& context);

// fabric_checks.cpp
void check_links(const CheckContext& context);
void check_fabric(const CheckContext& context);

// memory_checks.cpp
void check_peer_memory(const CheckContext& context);
void check_dmabuf(const CheckContext& context);
void check_libfabric(const CheckContext& context);
void check_memlock(const CheckContext& context);

// routing_checks.cpp
void check_acs(const CheckContext& context);
void check_ats(const CheckContext& context);
void check_iommu(const CheckContext& context);

// link_checks.cpp
void check_pcie_links(const CheckContext& context);

}  // namespace ft::doctor
