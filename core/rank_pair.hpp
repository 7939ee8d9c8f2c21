#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topo/cluster/agreement.hpp"
#include "topo/cluster/cluster.hpp"

namespace ft {

/// Two rails that carry traffic between two ranks. Their texts belong to the cluster.
struct PairedRails {
    cluster::RailView local;
    cluster::RailView remote;
    std::optional<Bandwidth> bandwidth;  ///< The lower of the two.
    std::string subnet;                  ///< Theirs, "routed" if they differ, or empty if unknown.
};

/// How two ranks of a cluster reach each other.
struct RankPair {
    cluster::Tier tier;
    cluster::Agreement agreement;
    std::vector<PairedRails> rails{};
    std::string why_no_rails{};  ///< Empty if there are some.
};

RankPair pair_ranks(const cluster::Cluster& world, cluster::Rank local, cluster::Rank remote,
                    Wiring flags);

}  // namespace ft
