// Gets the machine that we run on, from the cache or from the helper process.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "topo/base/log.hpp"
#include "topo/model/machine.hpp"
#include "topo/system/sysfs.hpp"

struct fi_info;

namespace ft {

/// What the live machine was like just before it was discovered.
struct Origin {
    Sysfs sysfs;
    std::string fingerprint;
    std::vector<Accelerator> accelerators;  ///< Before the drivers were read.
    /// Of each, by its driver: their number, and whether they are MIG instances.
    std::vector<std::pair<std::uint32_t, bool>> partitions;
    std::string link_stamp{};  ///< From settle_pcie_links().
    std::string cache_entry{};

    /// Whether it is still like that. If not, the next open sees the change too.
    [[nodiscard]] bool is_current() const;
};

struct LiveMachine {
    Machine machine;
    Origin origin;
};

/// The machine that we run on, with the NICs of `infos` if it is given. `cache` is the value of
/// FABTOPO_CACHE. What the cache lacks is asked of the helper process, which gets `limit` or else
/// FABTOPO_TIMEOUT. An Error names the variable at fault; there is no fallback.
LiveMachine discover_live(const fi_info* infos, const std::string& cache, const Log& log,
                          std::optional<std::chrono::milliseconds> limit = std::nullopt);

/// fi_version() of the libfabric that this process has loaded, or else of the one that a program
/// started from it would load. Nothing if there is none. Without the live machine it is asked of
/// the cache, and then of the helper process.
std::optional<std::uint32_t> local_libfabric_version(const Machine* live_machine,
                                                     const std::string& cache, const Log& log);

/// Its links. This starts NVML if there is an NVIDIA GPU, and does without if that fails.
Interconnect read_live_links(const Machine& machine, const Log& log);

}  // namespace ft
