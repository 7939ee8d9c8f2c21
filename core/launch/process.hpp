#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "hmem/kind.hpp"
#include "topo/base/index_set.hpp"
#include "topo/model/machine.hpp"

/// What the environment says about this process. Nothing here starts a compute runtime.
namespace ft {

/// What one runtime would show, by ordinal. Throws an Error if that cannot be known.
std::vector<Slice> visible_to(const Machine& machine, RuntimeKind kind);

/// One vendor's visible devices, in its runtime's order. Throws an Error if that cannot be known.
std::vector<Slice> visible_of(const Machine& machine, Vendor vendor);

/// The devices that the visibility variables leave. They are in their runtime's order, or in PCI
/// order with several vendors or where no driver gives one. A vendor that has only an integrated
/// GPU counts only if no other has a visible device. Throws an Error if that cannot be known.
std::vector<Slice> visible_slices(const Machine& machine);

/// A rank's place among the ranks of its host that share something.
struct Turn {
    std::size_t index = 0;
    std::size_t count = 1;
};

struct Choice {
    Slice slice;
    std::string why;  ///< A clause: "SLURM_LOCALID is 3".
    /// Among the ranks that drive the same accelerator, where the local rank has chosen it.
    std::optional<Turn> turn{};
};

/// The devices that `given` or else FABTOPO_ACCELERATOR names: "all" the visible ones, or a list of
/// names for require_device() and numbers in visible_slices(). Nothing if neither is set.
std::optional<std::vector<Choice>> named_accelerators(const Machine& machine,
                                                      const std::optional<std::string>& given);

/// The devices that this process drives: the named ones, else the only visible one, else those that
/// the launcher gave it. That is all the visible ones if no other rank of the host shares them,
/// else the one at its local rank, wrapping around, if some are NVIDIA's or AMD's. An integrated
/// GPU beside a visible discrete one must be named. Empty if nothing tells.
std::vector<Choice> process_devices(const Machine& machine,
                                    const std::optional<std::string>& given = std::nullopt);

/// The first of those. Nothing if several accelerators are named, or if the launcher gave several
/// whose order is unknown.
std::optional<Choice> process_accelerator(const Machine& machine,
                                          const std::optional<std::string>& given = std::nullopt);

/// The place in Machine::numa_nodes of the one node that holds all CPUs that the process may use.
std::optional<std::size_t> bound_numa_node(
    const Machine& machine, const std::optional<IndexSet>& allowed = IndexSet::allowed_cpus());

/// Empty if it cannot be told.
std::string own_host_name();

/// A compute runtime, for a rank's record.
struct Platform {
    std::string name;     ///< "cuda", "hip", "ze", "neuron" or "synapseai".
    std::string version;  ///< Empty if it cannot be told.
};

Platform platform_of(Vendor vendor);

}  // namespace ft
