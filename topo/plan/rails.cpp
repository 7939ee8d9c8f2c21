#include "topo/plan/rails.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>

#include "topo/base/error.hpp"
#include "topo/plan/allocation.hpp"
#include "topo/plan/borrow.hpp"
#include "topo/plan/deal.hpp"
#include "topo/plan/homes.hpp"
#include "topo/plan/rates.hpp"

namespace ft {
namespace {

using NicSets = std::vector<std::vector<NicId>>;

/// Seats the accelerators at the sets of shared NICs, equally many at each, so that they keep as
/// many of their former NICs as a greedy choice finds. Returns each one's set, and the count kept.
std::pair<std::vector<std::size_t>, std::size_t> seat(const NicSets& sets,
                                                      const FormerShares& former) {
    std::map<NicId, std::size_t> set_of;
    for (std::size_t set = 0; set < sets.size(); ++set) {
        for (const NicId id : sets[set]) set_of[id] = set;
    }
    std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> wishes;  // kept, hand, set
    for (std::size_t hand = 0; hand < former.size(); ++hand) {
        std::map<std::size_t, std::size_t> kept_at;
        for (const NicId id : former[hand]) {
            if (const auto set = set_of.find(id); set != set_of.end()) ++kept_at[set->second];
        }
        for (const auto& [set, kept] : kept_at) wishes.emplace_back(kept, hand, set);
    }
    std::ranges::stable_sort(wishes, std::greater{},
                             [](const auto& wish) { return std::get<0>(wish); });
    const std::size_t unseated = sets.size();
    std::vector<std::size_t> seats(former.size(), unseated);
    std::vector<std::size_t> room(sets.size(), former.size() / sets.size());
    std::size_t total = 0;
    for (const auto& [kept, hand, set] : wishes) {
        if (seats[hand] != unseated || room[set] == 0) continue;
        seats[hand] = set;
        --room[set];
        total += kept;
    }
    std::size_t next = 0;
    for (std::size_t& set : seats) {
        if (set != unseated) continue;
        while (room[next] == 0) ++next;
        set = next;
        --room[next];
    }
    return {seats, total};
}

/// Swaps NICs of equal weight between the sets for as long as the accelerators then keep more.
void regroup(const std::vector<DealtNic>& nics, const FormerShares& former, NicSets& sets) {
    constexpr std::size_t most_devices = 32;
    if (nics.size() > most_devices || former.size() > most_devices) return;
    std::vector<std::pair<NicId*, std::uint64_t>> places;
    for (std::vector<NicId>& set : sets) {
        for (NicId& id : set)
            places.emplace_back(&id, std::ranges::find(nics, id, &DealtNic::id)->weight);
    }
    std::size_t best = seat(sets, former).second;
    for (std::size_t before = 0; before != best;) {
        before = best;
        for (auto a = places.begin(); a != places.end(); ++a) {
            for (auto b = a + 1; b != places.end(); ++b) {
                if (a->second != b->second) continue;
                std::swap(*a->first, *b->first);
                const std::size_t kept = seat(sets, former).second;
                if (kept <= best) std::swap(*a->first, *b->first);
                best = std::max(best, kept);
            }
        }
    }
    for (std::vector<NicId>& set : sets) std::ranges::sort(set);
}

/// Serves one group after another, and remembers what the earlier ones hold.
class RailAssigner {
public:
    RailAssigner(const Machine& machine, Scope scope,
                 const std::vector<AcceleratorRails>& before_loss, Plan& plan)
        : machine_(machine),
          scope_(scope),
          before_loss_(before_loss),
          plan_(plan),
          holdings_(machine),
          widest_below_(machine.tree.size()) {}

    /// The pinned accelerators first, then the others by the depth of their homes.
    void run(const std::vector<AcceleratorId>& accelerators, const PinnedNics& pins,
             const WiderHomes& wider) {
        std::vector<AcceleratorId> unpinned;
        for (const AcceleratorId id : accelerators) {
            const auto pin = pins.find(id);
            if (pin == pins.end() || !serve_pinned(id, pin->second)) unpinned.push_back(id);
        }
        std::vector<NicId> rest = plan_.rails();
        std::erase_if(rest, [&](NicId id) { return holdings_.is_claimed(id); });
        if (rest.empty()) rest = plan_.rails();
        const Homes homes(machine_, rest, MemoryOf::accelerator);

        std::map<NodeId, std::size_t> group_at;
        std::vector<std::pair<std::size_t, std::size_t>> order;  // the depth of each group's home
        for (const AcceleratorId id : unpinned) {
            const NodeId home =
                wider.contains(id) ? wider.at(id) : homes.home_of(machine_.accelerators[id].node);
            const auto [entry, is_new] = group_at.try_emplace(home, plan_.groups.size());
            if (is_new) {
                plan_.groups.push_back({.home = home, .closest = homes.rails_below(home)});
                order.emplace_back(machine_.tree.depth(home), entry->second);
            }
            plan_.groups[entry->second].accelerators.push_back(id);
            plan_.accelerators[id].group = entry->second;
            plan_.accelerators[id].has_wider_home = wider.contains(id);
        }
        std::ranges::stable_sort(order, std::greater{},
                                 [](const auto& item) { return item.first; });
        for (const auto& [depth, group] : order) serve(plan_.groups[group]);
    }

private:
    /// False if none of its NICs is usable.
    bool serve_pinned(AcceleratorId accelerator, std::vector<NicId> nics) {
        std::erase_if(nics, [&](NicId id) { return !plan_.nics[id].usable(); });
        if (nics.empty()) return false;
        NodeId home = machine_.accelerators[accelerator].node;
        for (const NicId id : nics) {
            const NodeId entry = entry_of(machine_, id, MemoryOf::accelerator);
            home = machine_.tree.common_ancestor(home, entry);
            note_width(entry, nics.size());
        }
        give(accelerator, nics);
        plan_.accelerators[accelerator].group = plan_.groups.size();
        plan_.groups.push_back({home, Sharing::pinned, {accelerator}, std::move(nics)});
        return true;
    }

    void serve(Group& group) {
        std::vector<NicId> unclaimed = group.closest;
        std::erase_if(unclaimed, [&](NicId id) { return holdings_.is_claimed(id); });
        if (scope_ == Scope::closest) {
            group.sharing = Sharing::whole;
            count_pairs(group.accelerators.size() * group.closest.size());
            for (const AcceleratorId id : group.accelerators) give(id, group.closest);
        } else if (unclaimed.size() >= group.accelerators.size()) {
            group.sharing = Sharing::dealt;
            deal_out(group, unclaimed);
        } else if (unclaimed.size() == group.closest.size()) {
            group.sharing = Sharing::shared;
            share_out(group);
        } else {
            group.sharing = Sharing::borrowed;
            count_pairs(group.accelerators.size() * group.closest.size());
            const std::size_t width = std::min(widest_below_[group.home], group.closest.size());
            NicSets shares = holdings_.borrow(group, width, former_shares(group));
            for (std::size_t hand = 0; hand < shares.size(); ++hand)
                plan_.accelerators[group.accelerators[hand]].share = std::move(shares[hand]);
        }
        std::size_t widest = 0;
        for (const AcceleratorId id : group.accelerators)
            widest = std::max(widest, plan_.accelerators[id].share.size());
        note_width(group.home, widest);
    }

    void deal_out(const Group& group, const std::vector<NicId>& unclaimed) {
        if (group.accelerators.size() == 1) {
            give(group.accelerators.front(), unclaimed);
            return;
        }
        const std::vector<DealtNic> nics = weighed(group, unclaimed);
        NicSets shares = deal(nics, group.accelerators.size());
        if (!before_loss_.empty())
            shares = deal_nearest(nics, std::move(shares), former_shares(group));
        for (std::size_t hand = 0; hand < shares.size(); ++hand)
            give(group.accelerators[hand], shares[hand]);
    }

    /// gcd(n, m) sets of NICs, each with m / gcd users, load every NIC alike. Neighbours in PCI
    /// order get the same set.
    void share_out(const Group& group) {
        const std::size_t hands = group.accelerators.size();
        const std::size_t count = std::gcd(group.closest.size(), hands);
        count_pairs(hands * (group.closest.size() / count));
        const std::vector<DealtNic> nics = weighed(group, group.closest);
        NicSets sets = deal(nics, count);
        std::vector<std::size_t> seats(hands);
        for (std::size_t hand = 0; hand < hands; ++hand) seats[hand] = hand / (hands / count);
        if (!before_loss_.empty() && count > 1) {
            const FormerShares former = former_shares(group);
            regroup(nics, former, sets);
            seats = seat(sets, former).first;
        }
        for (std::size_t hand = 0; hand < hands; ++hand)
            give(group.accelerators[hand], sets[seats[hand]]);
    }

    /// Sharing and borrowing cost the product of their counts, which the limit on devices leaves
    /// huge.
    void count_pairs(std::size_t pairs) {
        constexpr std::size_t max_pairs = std::size_t{1} << 23U;
        pairs_ += pairs;
        if (pairs_ > max_pairs) {
            throw Error(E2BIG,
                        "too many accelerators share too many NICs: the accelerators times their "
                        "NICs come to more than {}",
                        max_pairs);
        }
    }

    /// A NIC weighs what it carries from the home. One of unknown bandwidth weighs as the fastest.
    [[nodiscard]] std::vector<DealtNic> weighed(const Group& group,
                                                const std::vector<NicId>& ids) const {
        std::vector<DealtNic> nics;
        nics.reserve(ids.size());
        std::uint64_t fastest = 1;
        for (const NicId id : ids) {
            auto rate = entered_rate(machine_, plan_, id, MemoryOf::accelerator);
            for (NodeId place = entry_of(machine_, id, MemoryOf::accelerator);
                 rate && place != group.home; place = machine_.tree[place].parent)
                rate = lower_known(rate, machine_.tree[place].link);
            DealtNic& nic = nics.emplace_back(DealtNic{id, 0});
            if (rate) nic.weight = std::max<std::uint64_t>(rate->speed_class().in_mbps(), 1);
            if (const auto& pci = machine_.nics[id].pci) nic.card = pci->slot();
            fastest = std::max(fastest, nic.weight);
        }
        for (DealtNic& nic : nics) {
            if (nic.weight == 0) nic.weight = fastest;
        }
        return nics;
    }

    [[nodiscard]] FormerShares former_shares(const Group& group) const {
        FormerShares former;
        if (before_loss_.empty()) return former;
        for (const AcceleratorId id : group.accelerators) former.push_back(before_loss_[id].share);
        return former;
    }

    void give(AcceleratorId accelerator, const std::vector<NicId>& share) {
        plan_.accelerators[accelerator].share = share;
        holdings_.claim(accelerator, share);
    }

    void note_width(NodeId from, std::size_t width) {
        machine_.tree.walk_up(from, [&](NodeId place) {
            widest_below_[place] = std::max(widest_below_[place], width);
        });
    }

    const Machine& machine_;
    Scope scope_;
    const std::vector<AcceleratorRails>& before_loss_;
    Plan& plan_;
    Holdings holdings_;
    std::size_t pairs_ = 0;
    std::vector<std::size_t> widest_below_;  // by place: the largest share that was given there
};

}  // namespace

void assign_rails(const Machine& machine, const PinnedNics& pins, Scope scope,
                  const std::vector<AcceleratorRails>& before_loss, Plan& plan) {
    plan.accelerators.resize(machine.accelerators.size());
    if (std::ranges::none_of(plan.nics, &NicUse::usable)) return;
    // The accelerators that have no claim are planned apart, so that they take nothing from the
    // rest.
    for (const bool served : {true, false}) {
        std::vector<AcceleratorId> ids;
        for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
            if (plan.serves(id) == served) ids.push_back(id);
        }
        if (ids.empty()) continue;
        WiderHomes wider;
        if (served && !plan.outside_allocation.empty()) {
            Plan nearest = plan;
            RailAssigner(machine, scope, before_loss, nearest).run(ids, pins, {});
            wider = homes_for_idle_nics(machine, nearest);
        }
        RailAssigner(machine, scope, before_loss, plan).run(ids, pins, wider);
    }
}

}  // namespace ft
