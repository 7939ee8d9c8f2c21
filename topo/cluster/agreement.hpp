// The wiring under which two ends pair, on which they agree without a word beyond their offers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "topo/cluster/pairing.hpp"

namespace ft::cluster {

enum class WiringSource {
    older_end,  ///< An end states nothing, and pairs by its caller's flags alone. So both do.
    ends,       ///< One end knows the wiring, or both do. Flags play no part.
    flags,      ///< Neither knows it.
    guess,      ///< The same, and they share no subnet, so equal ids are taken to be routed.
};

struct Agreement {
    Wiring wiring;
    WiringSource source;
};

/// `flags` is what the caller says of the network, which the other end cannot see.
Agreement agree_on_wiring(const Ends& ends, Wiring flags);

/// pair_ends() under the agreed wiring.
std::vector<RailPair> agreed_pairs(const Ends& ends, Wiring flags);

/// Whether the other end gets other pairs if it passes no flags, although a stated wiring would
/// spare both of them the flags.
bool depends_on_flags(const Ends& ends, Wiring flags);

/// How a message names the two ends, and says to pass the flag for a routed network.
struct PairingTerms {
    std::string local;
    std::string remote;
    std::string_view pass_routed;
};

/// For two ends that have no pair: the cause and what to do, without a full stop.
std::string why_no_pairs(const Ends& ends, Wiring flags, const PairingTerms& terms);

}  // namespace ft::cluster
