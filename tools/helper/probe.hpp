#pragma once

#include <optional>
#include <string>

#include "core/topology.hpp"
#include "hmem/runtimes.hpp"

namespace ft::helper {

struct Transfer {
    double gbps;
    std::string memory;  ///< Where the data was: "host memory", "the memory of 0000:53:00.0".
    bool staged;         ///< Device memory reached the NIC only through copies in host memory.
    /// Why VMM did not move, though the accelerator's ordinary memory did. Otherwise empty.
    std::string vmm_failure{};
};

/// Registers two buffers on a rail, reads one into the other through it, and compares them. They
/// are in the accelerator's memory if its runtime can allocate some, and then VMM is tried as well.
/// Throws an Error, with EBADMSG if the data is wrong, or may hang.
Transfer transfer(const Topology& topology, const Runtimes& runtimes, NicId rail,
                  std::optional<AcceleratorId> accelerator);

}  // namespace ft::helper
