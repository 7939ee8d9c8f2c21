// Gathers the health facts of the live machine, which the checks judge and a capture records.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/topology.hpp"

namespace ft::doctor {

/// The default time limit for a step, which is one question to a helper process or to NVML.
/// Starting CUDA on eight idle GPUs can take many seconds.
inline constexpr std::chrono::milliseconds usual_step = std::chrono::seconds(30);

/// The facts that cost a step of their own.
struct WantedFacts {
    bool libfabric = true;
    bool dmabuf = true;
    bool neighbours = true;
};

/// The steps that timed out or crashed. Their facts stay unknown.
struct Unfinished {
    std::vector<std::string>
        steps{};          ///< "asking libfabric about FI_HMEM_CUDA timed out after 3 s"
    bool links = false;   ///< Whether the links between accelerators are among them.
    bool kernel = false;  ///< Whether the kernel's facts are, which leaves no health facts at all.
};

/// Puts the links between accelerators into the Machine, and on the live machine also the health
/// facts. `limit` is for each step. Throws an Error if the kernel's facts cannot be had.
Unfinished add_facts(Topology& topology, std::chrono::milliseconds limit, WantedFacts wanted = {});

/// The same, but it goes on whatever fails. NVML runs in this process, so it gets a thread, which
/// is left behind if it hangs. The process should then end without running its exit handlers.
Unfinished add_facts_despite_hangs(Topology& topology, std::chrono::milliseconds limit,
                                   WantedFacts wanted);

/// Only the kernel's facts and the neighbours, which start no runtime. It goes on whatever fails.
Unfinished add_nic_facts(Topology& topology, std::chrono::milliseconds limit);

/// "timed out after 3 s"
std::string timed_out_text(std::chrono::milliseconds limit);

}  // namespace ft::doctor
