// What the commands print and do, by name, for callers of the library.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/launch/binding.hpp"
#include "core/topology.hpp"

namespace ft {

/// <fabtopo/reports.h> says which report takes which.
struct ReportRequest {
    bool json = false;
    bool per_rank = false;
    bool probe = false;
    bool keep_identifiers = false;
    std::optional<std::chrono::milliseconds> timeout{};
    std::optional<std::string> gpu{};
    std::optional<std::string> address_map{};
    std::optional<std::string> skip{};
    const Topology* expected = nullptr;
    std::optional<std::vector<NicId>> rails{};
};

struct TextReport {
    std::string text;
    std::vector<std::string> warnings{};
};

/// `name` is an export format, "doctor" or "snapshot". Throws an Error for any other, and for a
/// request that the report does not take.
TextReport make_report(const Topology& topology, std::string_view name,
                       const ReportRequest& request);

/// Binds the calling thread as `run` would, and tells what was chosen.
TextReport bind_as_run(const Topology& topology, const std::optional<std::string>& gpu,
                       CpuScope cpus);

}  // namespace ft
