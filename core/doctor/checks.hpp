#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/topology.hpp"

/// Checks are pure functions of a Machine, its health facts and its Plan.
namespace ft::doctor {

enum class Status { ok, unknown, warning, problem };

inline constexpr std::array gravest_first{Status::problem, Status::warning, Status::unknown,
                                          Status::ok};

const char* name_of(Status status) noexcept;

/// What a finding is about.
struct Device {
    std::string name;
    std::optional<PciAddress> pci{};
};

/// The three texts are clauses without a full stop. An ok finding has only the first.
struct Diagnosis {
    Status status = Status::ok;
    std::string what{};
    std::string cost{};
    std::string mend{};
};

/// A PCIe link as it runs, and as both of its ends allow. All four figures are known.
struct LinkState {
    PcieLink now;
    PcieLink most;
};

struct Finding {
    std::string check;
    Device device;
    Diagnosis diagnosis;
    std::optional<double> gbps{};     ///< What a probe measured.
    std::optional<LinkState> link{};  ///< What the check of PCIe links judged.
    bool is_repeat = false;  ///< Another finding tells the same fault, so people are not shown it.
};

// The checks that examine() does not make.
inline constexpr const char* expect_check = "expect";
inline constexpr const char* timeout_check = "timeout";
inline constexpr const char* probe_check = "probe";
inline constexpr const char* discovery_check = "discovery";

/// The checks of one machine and its facts. One that has no bearing on it gives no finding.
std::vector<Finding> examine(const Topology& topology);

/// Of all checks.
std::vector<std::string> check_names();

Status worst_of(const std::vector<Finding>& findings);
std::size_t number_with(const std::vector<Finding>& findings, Status status);

/// Whether the machine was read, and no step of that timed out or crashed.
bool is_complete(const std::vector<Finding>& findings);

/// For a check that needs health facts, on a recording that has none.
Diagnosis not_recorded();

Device accelerator_device(const Topology& topology, AcceleratorId id);
Device nic_device(const Topology& topology, NicId id);
bool has_rdma_fabric(const Plan& plan) noexcept;

/// Whether a GPU is part of the CPU's chip and no NIC can reach its allocations, as in DGX Spark.
bool is_integrated(const Machine& machine, AcceleratorId id);

}  // namespace ft::doctor
