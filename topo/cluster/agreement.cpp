#include "topo/cluster/agreement.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "topo/base/text.hpp"

namespace ft::cluster {
namespace {

/// What keeps apart two ends that are on one network.
std::string obstacle_between(const Ends& ends, const Agreement& agreed) {
    if (agreed.source == WiringSource::guess) return "they share no subnet and no NIC id";
    if (!agreed.wiring.routed && !any_meet(ends, {})) return "they share no subnet";
    return fmt::format("the rails are isolated, and they have no NIC id in common{}",
                       agreed.wiring.routed ? "" : " within a subnet");
}

bool has_subnet_for_each(const End& end) {
    std::set<std::string_view> subnets;
    return std::ranges::all_of(end.nics, [&](const RailView& nic) {
        return !nic.subnet.empty() && subnets.insert(nic.subnet).second;
    });
}

/// Where the subnets tell isolated rails apart, the ids need not. They differ after a lost card.
Wiring fit_to(const Ends& ends, Wiring wiring) {
    if (!wiring.routed && std::max(ends.local.nics.size(), ends.remote.nics.size()) > 1 &&
        has_subnet_for_each(ends.local) && has_subnet_for_each(ends.remote))
        wiring.isolated = false;
    return wiring;
}

}  // namespace

Agreement agree_on_wiring(const Ends& ends, Wiring flags) {
    const auto& [ours_is_stated, ours] = ends.local.wiring;
    const auto& [theirs_is_stated, theirs] = ends.remote.wiring;
    if (!ours_is_stated || !theirs_is_stated) return {flags, WiringSource::older_end};
    // Where they differ, NICs meet only if they do under both.
    if (ours && theirs) {
        return {fit_to(ends, {ours->routed && theirs->routed, ours->isolated || theirs->isolated}),
                WiringSource::ends};
    }
    if (ours) return {fit_to(ends, *ours), WiringSource::ends};
    if (theirs) return {fit_to(ends, *theirs), WiringSource::ends};
    if (flags.routed || any_meet(ends, {})) return {flags, WiringSource::flags};
    // Equal ids meet whether the routers join all rails or stay within each.
    return {{.routed = true, .isolated = true}, WiringSource::guess};
}

std::vector<RailPair> agreed_pairs(const Ends& ends, Wiring flags) {
    return pair_ends(ends, agree_on_wiring(ends, flags).wiring);
}

bool depends_on_flags(const Ends& ends, Wiring flags) {
    return flags != Wiring() && agree_on_wiring(ends, flags).source == WiringSource::flags &&
           agreed_pairs(ends, flags) != agreed_pairs(ends, {});
}

std::string why_no_pairs(const Ends& ends, Wiring flags, const PairingTerms& terms) {
    if (ends.local.nics.empty()) return terms.local + " has no NIC to offer";
    if (ends.remote.nics.empty()) return terms.remote + " has no NIC to offer";
    if (!any_meet(ends, {.routed = true})) {
        return fmt::format("{} is on {}, and {} on {}", terms.local,
                           printable(ends.local.nics[0].network), terms.remote,
                           printable(ends.remote.nics[0].network));
    }
    const Agreement agreed = agree_on_wiring(ends, flags);
    std::string obstacle = obstacle_between(ends, agreed);
    if (agreed.source == WiringSource::ends) {
        const auto word = [](const End& end) {
            return end.wiring.known ? name_of(*end.wiring.known) : "unknown";
        };
        return fmt::format(
            "{}. The wiring is '{}' at {} and '{}' at {}; if that is wrong, correct FABTOPO_WIRING "
            "or survey again",
            obstacle, word(ends.local), terms.local, word(ends.remote), terms.remote);
    }
    if (agreed.source == WiringSource::guess)
        return obstacle + ". If routers join all the subnets, set FABTOPO_WIRING=routed";
    if (flags.isolated && any_meet(ends, {.routed = flags.routed})) return obstacle;
    return fmt::format("{}. If routers join them, {}", obstacle, terms.pass_routed);
}

}  // namespace ft::cluster
