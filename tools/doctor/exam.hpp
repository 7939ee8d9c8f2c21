#pragma once

#include <vector>

#include "tools/doctor/checks.hpp"

namespace ft::doctor {

/// What one check looks at, and where it puts its findings.
class Exam {
public:
    Exam(const Topology& subject, const char* check, std::vector<Finding>& findings);

    const Topology& topology;
    const Machine& machine;
    const Plan& plan;
    const Health* const health;  ///< Null for a recording without these facts.

    void report(Device device, Diagnosis diagnosis) const;
    void report_accelerator(AcceleratorId id, Diagnosis diagnosis) const;
    void report_nic(NicId id, Diagnosis diagnosis) const;

    /// Null where they were not read.
    [[nodiscard]] const PciHealth* pci_facts(std::optional<PciAddress> address) const;
    [[nodiscard]] const RdmaHealth* rdma_facts(NicId id) const;

    /// The bridges above a function as the kernel has them, the nearest first.
    [[nodiscard]] std::vector<PciAddress> bridges_above(PciAddress address) const;
    [[nodiscard]] bool in_virtual_machine() const;

private:
    const char* check_;
    std::vector<Finding>& findings_;
};

// nic_checks.cpp
void check_access(const Exam& exam);
void check_ports(const Exam& exam);
void check_data_direct(const Exam& exam);

// plan_checks.cpp
void check_rails(const Exam& exam);
void check_balance(const Exam& exam);
void check_distance(const Exam& exam);
void check_locality(const Exam& exam);
void check_dropped(const Exam& exam);
void check_fabric(const Exam& exam);

// memory_checks.cpp
void check_peer_memory(const Exam& exam);
void check_dmabuf(const Exam& exam);
void check_libfabric(const Exam& exam);
void check_memlock(const Exam& exam);

// routing_checks.cpp
void check_acs(const Exam& exam);
void check_ats(const Exam& exam);
void check_iommu(const Exam& exam);

// link_checks.cpp
void check_pcie_links(const Exam& exam);

}  // namespace ft::doctor
