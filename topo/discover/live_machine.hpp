#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topo/model/machine.hpp"
#include "topo/system/fabric_domains.hpp"

namespace ft {

/// What takes the place of a library's own answer.
struct LiveSources {
    std::optional<Machine> tree{};                       ///< In place of hwloc's.
    std::optional<std::vector<FabricDevice>> offered{};  ///< In place of libfabric's.
    std::string libfabric_failure{};  ///< Why libfabric cannot be loaded. Empty if it is loaded.
};

struct Discovery {
    Machine machine;
    bool complete;  ///< False if a failure that may pass has left its mark.
    std::string
        conf_stamp;  ///< Of libfabric.conf before libfabric read it. Empty if it reads none.
};

/// All that is slow to find of the machine that we run on: its tree and its NICs.
Discovery discover_tree_and_nics(LiveSources sources);

}  // namespace ft
