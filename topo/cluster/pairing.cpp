#include "topo/cluster/pairing.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "topo/model/network.hpp"

namespace ft::cluster {
namespace {

using RailPairs = std::vector<RailPair>;

bool known_to_differ(std::string_view a, std::string_view b) noexcept {
    return !a.empty() && !b.empty() && a != b;
}

bool share_subnet(const RailView& a, const RailView& b) noexcept {
    return !a.subnet.empty() && a.subnet == b.subnet;
}

/// By the machine-wide id, else by name.
bool is_same_rail(const RailView& a, const RailView& b) noexcept {
    return a.id && b.id ? a.id == b.id : !a.name.empty() && a.name == b.name;
}

/// On AWS's P5 instances two EFAs are functions of one card, in a PCI order that differs from host
/// to host. As in aws-ofi-nccl's sort_rails, the k-th of each function pairs with the peer's k-th.
bool is_same_function(const RailView& a, const RailView& b) noexcept {
    return a.function && a.function == b.function;
}

bool is_any_pair(const RailView& /*a*/, const RailView& /*b*/) noexcept { return true; }

RailPairs mirrored(RailPairs pairs) {
    for (RailPair& pair : pairs) std::swap(pair.local, pair.remote);
    return pairs;
}

std::uint64_t known_mbps(const RailView& rail) noexcept {
    return (rail.rate ? rail.rate : rail.bandwidth).value_or(Bandwidth()).in_mbps();
}

/// Whether two NICs that meet are sure to reach each other whatever their ids. A shared prefix of
/// InfiniBand or Omni-Path does not show that, since isolated rails often have one.
bool surely_meet(const RailView& a, const RailView& b, Wiring wiring) noexcept {
    if (wiring.routed && !wiring.isolated) return true;
    const NetworkRow* const network =
        a.network == b.network ? find_network_row(a.network) : nullptr;
    return network != nullptr &&
           (network->all_nics_meet || (network->subnets == SubnetKind::ip && share_subnet(a, b)));
}

/// Whether `own` may leave `partner` for `other` without losing more than an equal id.
bool may_change_partner(const RailView& own, const RailView& partner, const RailView& other,
                        Wiring wiring) {
    return meet(own, other, wiring) && surely_meet(own, other, wiring) &&
           !is_same_function(own, partner) &&
           (share_subnet(own, other) || !share_subnet(own, partner));
}

/// Steps 1 and 2 of pair_ends().
class RailMatcher {
public:
    RailMatcher(std::span<const RailView> local, std::span<const RailView> remote, Wiring wiring)
        : local_(local), remote_(remote), wiring_(wiring) {}

    RailPairs run(bool with_trades) && {
        for (const bool in_subnet : {true, false}) {
            for (const auto fits : {is_same_function, is_same_rail, is_any_pair})
                match(in_subnet, fits);
        }
        if (with_trades) trade_partners();
        for (const RailPair& pair : pairs_) count_rates(pair);
        for (std::size_t at = 0; at < local_.rails.size(); ++at) {
            if (const auto partner = partner_for_spare(local_, at, remote_))
                count_rates(add(at, *partner));
        }
        for (std::size_t at = 0; at < remote_.rails.size(); ++at) {
            if (const auto partner = partner_for_spare(remote_, at, local_))
                count_rates(add(*partner, at));
        }
        return std::move(pairs_);
    }

private:
    struct Side {
        explicit Side(std::span<const RailView> list)
            : rails(list), loads(list.size()), facing_mbps(list.size()) {}

        std::span<const RailView> rails;
        std::vector<std::size_t> loads;
        std::vector<std::uint64_t> facing_mbps;  ///< The sum over each NIC's partners.
    };

    RailPair add(std::size_t local, std::size_t remote) {
        ++local_.loads[local];
        ++remote_.loads[remote];
        pairs_.push_back({local, remote});
        return pairs_.back();
    }

    void count_rates(const RailPair& pair) {
        local_.facing_mbps[pair.local] += known_mbps(remote_.rails[pair.remote]);
        remote_.facing_mbps[pair.remote] += known_mbps(local_.rails[pair.local]);
    }

    /// How much of the spare NIC's rate the other end's NIC has no room for.
    [[nodiscard]] static std::uint64_t lost_mbps(const RailView& spare, const Side& other,
                                                 std::size_t at) {
        const std::uint64_t rate = known_mbps(other.rails[at]);
        const std::uint64_t room = rate - std::min(rate, other.facing_mbps[at]);
        return known_mbps(spare) - std::min(known_mbps(spare), room);
    }

    void match(bool in_subnet, bool (*fits)(const RailView&, const RailView&)) {
        for (std::size_t from = 0; from < local_.rails.size(); ++from) {
            for (std::size_t to = 0; to < remote_.rails.size() && local_.loads[from] == 0; ++to) {
                const RailView& a = local_.rails[from];
                const RailView& b = remote_.rails[to];
                if (remote_.loads[to] == 0 && fits(a, b) && meet(a, b, wiring_) &&
                    (!in_subnet || share_subnet(a, b)))
                    add(from, to);
            }
        }
    }

    /// A small gain is not worth leaving a rail, on which traffic crosses fewer switches.
    [[nodiscard]] bool should_trade(const RailPair& one, const RailPair& other) const {
        const RailView& a = local_.rails[one.local];
        const RailView& b = remote_.rails[one.remote];
        const RailView& c = local_.rails[other.local];
        const RailView& d = remote_.rails[other.remote];
        const auto carried = [](const RailView& from, const RailView& to) {
            return std::min(known_mbps(from), known_mbps(to));
        };
        return carried(a, b) != 0 && carried(c, d) != 0 &&
               10 * (carried(a, d) + carried(c, b)) > 11 * (carried(a, b) + carried(c, d)) &&
               may_change_partner(a, b, d, wiring_) && may_change_partner(c, d, b, wiring_);
    }

    void trade_partners() {
        bool traded = true;
        for (std::size_t round = 0; traded && round < pairs_.size(); ++round) {
            traded = false;
            for (auto one = pairs_.begin(); one != pairs_.end(); ++one) {
                for (auto other = one + 1; other != pairs_.end(); ++other) {
                    if (!should_trade(*one, *other)) continue;
                    std::swap(one->remote, other->remote);
                    traded = true;
                }
            }
        }
    }

    [[nodiscard]] std::optional<std::size_t> partner_for_spare(const Side& own, std::size_t spare,
                                                               const Side& other) const {
        if (own.loads[spare] > 0) return std::nullopt;
        const RailView& rail = own.rails[spare];
        const auto cost = [&](std::size_t at) {
            const bool apart = !share_subnet(rail, other.rails[at]);
            return std::tuple(apart && !wiring_.routed, lost_mbps(rail, other, at), other.loads[at],
                              apart, !is_same_function(rail, other.rails[at]));
        };
        std::optional<std::size_t> best;
        for (std::size_t at = 0; at < other.rails.size(); ++at) {
            if (meet(rail, other.rails[at], wiring_) && (!best || cost(at) < cost(*best)))
                best = at;
        }
        return best;
    }

    Side local_;
    Side remote_;
    Wiring wiring_;
    RailPairs pairs_;
};

/// One end's rails, with the other end's backups that meet them.
struct Detour {
    RailPairs pairs{};
    std::uint32_t cost = 0;  ///< Of the costliest of those backups.

    /// The lower is the better.
    [[nodiscard]] auto rank() const { return std::tuple(pairs.empty(), cost, -std::ssize(pairs)); }
};

Detour detour_to(const End& staying, const End& moving, Wiring wiring) {
    Detour detour;
    std::vector<std::size_t> loads(moving.nics.size());
    for (std::size_t from = 0; from < staying.rail_count; ++from) {
        const RailView& rail = staying.nics[from];
        const auto rank = [&](std::size_t at) {
            const RailView& backup = moving.nics[at];
            return std::tuple(!share_subnet(rail, backup), backup.cost, loads[at]);
        };
        std::optional<std::size_t> best;
        for (std::size_t at = moving.rail_count; at < moving.nics.size(); ++at) {
            if (meet(rail, moving.nics[at], wiring) && (!best || rank(at) < rank(*best))) best = at;
        }
        if (!best) continue;
        ++loads[*best];
        detour.pairs.push_back({from, *best});
        detour.cost = std::max(detour.cost, moving.nics[*best].cost);
    }
    return detour;
}

/// Decides a tie, for two ends that have rails. If the lower rail always won, the first NIC of each
/// host would carry the most when all talk to all. This way each wins about half of its ties.
bool local_stays(const End& local, const End& remote) {
    const auto place = [](const End& end) { return end.nics[0].id.value_or(0) / end.rail_count; };
    return (place(local) < place(remote)) == ((place(local) + place(remote)) % 2 == 1);
}

RailPairs cheapest_backups(const End& local, const End& remote, Wiring wiring) {
    const auto cost = [&](const RailPair& pair) {
        return local.nics[pair.local].cost + remote.nics[pair.remote].cost;
    };
    RailPairs best;
    for (std::size_t from = local.rail_count; from < local.nics.size(); ++from) {
        for (std::size_t to = remote.rail_count; to < remote.nics.size(); ++to) {
            if (meet(local.nics[from], remote.nics[to], wiring) &&
                (best.empty() || cost({from, to}) < cost(best[0])))
                best = {{from, to}};
        }
    }
    return best;
}

/// Step 3 of pair_ends().
RailPairs pair_through_backups(const End& local, const End& remote, Wiring wiring) {
    const Detour ours = detour_to(local, remote, wiring);
    const Detour theirs = detour_to(remote, local, wiring);
    if (ours.pairs.empty() && theirs.pairs.empty()) return cheapest_backups(local, remote, wiring);
    const bool stays =
        ours.rank() == theirs.rank() ? local_stays(local, remote) : ours.rank() < theirs.rank();
    return stays ? ours.pairs : mirrored(theirs.pairs);
}

/// Step 4. Each NIC divides its rate among its partners by theirs, and a pair carries the lower of
/// its two parts. A NIC of unknown speed counts as the fastest in any pair. Also sorts the pairs,
/// and returns the Mb/s that they carry together.
double weigh_pairs(const End& local, const End& remote, RailPairs& pairs) {
    std::ranges::sort(pairs, {}, [](RailPair pair) { return std::pair(pair.local, pair.remote); });
    std::uint64_t fastest = 1;
    for (const RailPair& pair : pairs) {
        fastest = std::max(
            {fastest, known_mbps(local.nics[pair.local]), known_mbps(remote.nics[pair.remote])});
    }
    const auto mbps = [&](const RailView& rail) {
        return known_mbps(rail) != 0 ? known_mbps(rail) : fastest;
    };
    std::vector<std::uint64_t> facing_local(local.nics.size());
    std::vector<std::uint64_t> facing_remote(remote.nics.size());
    for (const RailPair& pair : pairs) {
        facing_local[pair.local] += mbps(remote.nics[pair.remote]);
        facing_remote[pair.remote] += mbps(local.nics[pair.local]);
    }
    double total = 0;
    for (RailPair& pair : pairs) {
        pair.weight =
            static_cast<double>(mbps(local.nics[pair.local]) * mbps(remote.nics[pair.remote])) /
            static_cast<double>(std::max(facing_local[pair.local], facing_remote[pair.remote]));
        total += pair.weight;
    }
    for (RailPair& pair : pairs) pair.weight /= total;
    return total;
}

bool has_one_speed(const End& end) {
    return std::ranges::all_of(end.rails(), [&](const RailView& rail) {
        return known_mbps(rail) == known_mbps(end.nics[0]);
    });
}

End end_of(const RankTable& rank_table, Rank rank) {
    const RankTable::Entry entry = rank_table[rank];
    End end{{}, entry.rail_count, entry.wiring};
    const std::size_t count = entry.rail_count + entry.backup_count;
    end.nics.reserve(count);
    for (std::size_t at = 0; at < count; ++at) end.nics.push_back(rank_table.rail(rank, at));
    return end;
}

End end_of(const RailOffer& offer) {
    End end{{}, offer.rails.size(), offer.wiring};
    const std::size_t count = offer.rails.size() + offer.backups.size();
    end.nics.reserve(count);
    for (std::size_t at = 0; at < count; ++at) end.nics.push_back(offer[at].as<std::string_view>());
    return end;
}

}  // namespace

bool meet(const RailView& a, const RailView& b, Wiring wiring) noexcept {
    return !known_to_differ(a.network, b.network) &&
           (wiring.routed || !known_to_differ(a.subnet, b.subnet)) &&
           (!wiring.isolated || is_same_rail(a, b));
}

Ends ends_of(const RankTable& rank_table, Rank local, Rank remote) {
    return {end_of(rank_table, local), end_of(rank_table, remote), local <= remote};
}

Ends ends_of(const RailOffer& local, const RailOffer& remote) {
    return {end_of(local), end_of(remote),
            std::tie(local.rails, local.backups) <= std::tie(remote.rails, remote.backups)};
}

bool any_meet(const Ends& ends, Wiring wiring) {
    return std::ranges::any_of(ends.local.nics, [&](const RailView& ours) {
        return std::ranges::any_of(
            ends.remote.nics, [&](const RailView& theirs) { return meet(ours, theirs, wiring); });
    });
}

std::vector<RailPair> pair_ends(const Ends& ends, Wiring wiring) {
    const End& first = ends.local_first ? ends.local : ends.remote;
    const End& second = ends.local_first ? ends.remote : ends.local;
    RailPairs pairs = RailMatcher(first.rails(), second.rails(), wiring).run(false);
    if (pairs.empty()) pairs = pair_through_backups(first, second, wiring);
    const double carried = weigh_pairs(first, second, pairs);
    // Step 2 can undo what a trade gains, so the totals decide.
    if (!has_one_speed(first) && !has_one_speed(second)) {
        RailPairs traded = RailMatcher(first.rails(), second.rails(), wiring).run(true);
        if (weigh_pairs(first, second, traded) > carried + 0.5) pairs = std::move(traded);
    }
    return ends.local_first ? pairs : mirrored(pairs);
}

}  // namespace ft::cluster
