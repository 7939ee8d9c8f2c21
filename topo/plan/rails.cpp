#include "topo/plan/rails.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include "topo/base/error.hpp"
#include "topo/plan/deal.hpp"

namespace ft {
namespace {

class Sharer {
public:
    Sharer(const Machine& machine, Plan& plan)
        : machine_(machine),
          plan_(plan),
          holdings_(machine.nics.size()),
          lent_(machine.accelerators.size()),
          widest_below_(machine.tree.size()) {}

    void share(Group& group) {
        std::vector<NicId> unclaimed = group.closest;
        std::erase_if(unclaimed, [&](NicId id) { return holdings_[id].users > 0; });
        if (unclaimed.size() >= group.accelerators.size()) {
            group.sharing = Sharing::dealt;
            give_out(group, deal(weighed(unclaimed), group.accelerators.size()));
        } else if (unclaimed.size() == group.closest.size()) {
            // gcd(n, m) sets of n / gcd NICs, each with m / gcd users, load every NIC alike.
            group.sharing = Sharing::shared;
            const std::size_t sets = std::gcd(unclaimed.size(), group.accelerators.size());
            spend(group.accelerators.size() * (unclaimed.size() / sets));
            give_out(group, deal(unweighed(unclaimed), sets));
        } else {
            group.sharing = Sharing::borrowed;
            const std::size_t width = widest_below_[group.home];
            spend(group.accelerators.size() * group.closest.size() * width);
            for (const AcceleratorId accelerator : group.accelerators)
                give(accelerator, borrow(accelerator, group, width));
        }
        std::size_t widest = 0;
        for (const AcceleratorId accelerator : group.accelerators) {
            widest = std::max(widest, plan_.accelerators[accelerator].share.size());
        }
        machine_.tree.walk_up(group.home, [&](NodeId place) {
            widest_below_[place] = std::max(widest_below_[place], widest);
        });
    }

private:
    struct Holding {
        std::size_t users = 0;
        AcceleratorId lender = 0;  ///< Its first user.
    };

    /// Sharing and borrowing cost the product of their counts, which the limit on devices leaves
    /// huge.
    void spend(std::size_t steps) {
        constexpr std::size_t max_steps = std::size_t{1} << 23U;
        spent_ += steps;
        if (spent_ > max_steps)
            throw Error(
                E2BIG,
                "too many accelerators share too many NICs: the plan would take more than {} steps",
                max_steps);
    }

    [[nodiscard]] std::vector<DealtNic> unweighed(const std::vector<NicId>& ids) const {
        std::vector<DealtNic> nics;
        for (const NicId id : ids) {
            DealtNic& nic = nics.emplace_back(DealtNic{id});
            if (const auto& pci = machine_.nics[id].pci) nic.card = pci->slot();
        }
        return nics;
    }

    /// A NIC of unknown bandwidth weighs as much as the fastest.
    [[nodiscard]] std::vector<DealtNic> weighed(const std::vector<NicId>& ids) const {
        Bandwidth fastest;
        for (const NicId id : ids)
            fastest = std::max(fastest, plan_.nics[id].bandwidth.value_or(Bandwidth()));
        std::vector<DealtNic> nics = unweighed(ids);
        for (DealtNic& nic : nics) {
            nic.weight = std::max<std::uint64_t>(
                plan_.nics[nic.id].bandwidth.value_or(fastest).speed_class().in_mbps(), 1);
        }
        return nics;
    }

    /// Neighbours in PCI order get the same set where there are fewer sets than accelerators.
    void give_out(const Group& group, const std::vector<std::vector<NicId>>& sets) {
        const std::size_t users_per_set = group.accelerators.size() / sets.size();
        for (std::size_t member = 0; member < group.accelerators.size(); ++member) {
            give(group.accelerators[member], sets[member / users_per_set]);
        }
    }

    void give(AcceleratorId accelerator, const std::vector<NicId>& share) {
        plan_.accelerators[accelerator].share = share;
        for (const NicId id : share) {
            if (holdings_[id].users++ == 0) holdings_[id].lender = accelerator;
        }
    }

    std::vector<NicId> borrow(AcceleratorId borrower, const Group& group, std::size_t width) {
        struct Choice {
            NicId id;
            std::uint64_t distance;
        };
        std::vector<Choice> choices;
        for (const NicId id : group.closest) {
            const auto distance = machine_.numa_distance(machine_.accelerators[borrower].node,
                                                         machine_.nics[id].node);
            choices.push_back({id, distance.value_or(std::numeric_limits<std::uint64_t>::max())});
        }
        const auto rank = [&](const Choice& choice) {
            const Holding& holding = holdings_[choice.id];
            return std::tuple(holding.users, holding.users == 0 ? 0 : lent_[holding.lender],
                              choice.distance, choice.id);
        };
        std::vector<NicId> share;
        while (share.size() < width) {
            const auto best = std::ranges::min_element(choices, {}, rank);
            if (const Holding& holding = holdings_[best->id]; holding.users > 0)
                ++lent_[holding.lender];
            share.push_back(best->id);
            choices.erase(best);
        }
        std::ranges::sort(share);
        return share;
    }

    const Machine& machine_;
    Plan& plan_;
    std::size_t spent_ = 0;
    std::vector<Holding> holdings_;  // by NIC
    std::vector<std::size_t> lent_;  // by accelerator: how often its rails were borrowed
    std::vector<std::size_t>
        widest_below_;  // by place: the most rails of an accelerator served so far
};

}  // namespace

void assign_rails(const Machine& machine, const Homes& homes, Plan& plan) {
    plan.accelerators.resize(machine.accelerators.size());
    if (homes.rails_below(Tree::root).empty()) return;

    std::map<NodeId, std::size_t> group_at;
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        const NodeId home = homes.home_of(machine.accelerators[id].node);
        const auto [entry, is_new] = group_at.try_emplace(home, plan.groups.size());
        if (is_new) plan.groups.push_back({.home = home, .closest = homes.rails_below(home)});
        plan.groups[entry->second].accelerators.push_back(id);
        plan.accelerators[id].group = entry->second;
    }

    std::vector<Group*> deepest_first;
    deepest_first.reserve(plan.groups.size());
    for (Group& group : plan.groups) deepest_first.push_back(&group);
    std::ranges::stable_sort(deepest_first, std::greater{},
                             [&](const Group* group) { return machine.tree.depth(group->home); });
    Sharer sharer(machine, plan);
    for (Group* const group : deepest_first) sharer.share(*group);
}

}  // namespace ft
