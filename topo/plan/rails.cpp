#include "topo/plan/rails.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>

#include "topo/plan/deal.hpp"
#include "topo/plan/flow.hpp"
#include "topo/plan/reach.hpp"
#include "topo/plan/ways.hpp"

namespace ft {
namespace {

/// By member of a group, in the order of their ids.
using NicSets = std::vector<std::vector<NicId>>;

/// A set of NICs that carries this much of a rate carries it.
constexpr double enough = 0.999;

class RailAssigner {
public:
    RailAssigner(const Machine& machine, Scope scope,
                 const std::vector<AcceleratorRails>& before_loss, Plan& plan)
        : machine_(machine),
          scope_(scope),
          before_loss_(before_loss),
          plan_(plan),
          flow_(machine, plan),
          set_size_(machine.nics.size()),
          rates_(machine.accelerators.size()) {}

    /// The deepest homes come first in `groups`.
    void run(const std::vector<Group>& groups, bool served) {
        std::vector<NicSets> dealt;
        dealt.reserve(groups.size());
        std::vector<AcceleratorId> senders;
        senders.reserve(rates_.size());
        for (const Group& group : groups) {
            add_senders(group, dealt.emplace_back(deal_out(group)));
            senders.insert(senders.end(), group.accelerators.begin(), group.accelerators.end());
        }
        const std::vector<double> rates = flow_.find_rates();
        for (std::size_t at = 0; at < senders.size(); ++at) rates_[senders[at]] = rates[at];

        // Those with fixed weights have their rails now. Of the others, the far ones send first.
        // The room that they are offered leaves the nearer ones enough.
        std::vector<bool> rests_on_unknown(machine_.tree.size());  // by home
        for (std::size_t at = groups.size(); at-- > 0;) {
            const Group& group = groups[at];
            if (plan_.accelerators[group.accelerators[0]].rails.empty()) route(group, dealt[at]);
            bool unknown = std::ranges::any_of(group.closest,
                                               [&](NicId id) { return !plan_.nics[id].bandwidth; });
            machine_.tree.walk_up(group.home,
                                  [&](NodeId up) { unknown = unknown || rests_on_unknown[up]; });
            if (!group.is_pinned) rests_on_unknown[group.home] = unknown;
            for (std::size_t member = 0; member < group.accelerators.size(); ++member)
                finish(group.accelerators[member], dealt[at][member], served && !unknown);
        }
    }

private:
    [[nodiscard]] NodeId place_of(AcceleratorId id) const { return machine_.accelerators[id].node; }

    /// Whether the flow chooses the group's weights. They go by the NICs' rates where the user has
    /// chosen the NICs, or where the data enters one outside the home.
    [[nodiscard]] bool is_free(const Group& group) const {
        return !group.is_pinned && scope_ == Scope::share &&
               std::ranges::all_of(group.closest, [&](NicId id) {
                   return machine_.tree.within(entry_of(machine_, id), group.home);
               });
    }

    /// Deals the NICs that no nearer accelerator holds: each gets its own if there are enough, and
    /// otherwise gcd(n, m) sets with equally many users load every NIC alike. Where nearer ones
    /// hold all, those are shared in the same way, in sets that are no smaller than theirs.
    NicSets deal_out(const Group& group) {
        const std::size_t members = group.accelerators.size();
        std::vector<NicId> nics = group.closest;
        const bool takes_all = group.is_pinned || scope_ == Scope::closest;
        if (!takes_all) std::erase_if(nics, [&](NicId id) { return set_size_[id] > 0; });
        std::size_t count = nics.size() >= members ? members : std::gcd(nics.size(), members);
        if (takes_all) count = 1;
        if (nics.empty()) {
            nics = group.closest;
            const NicId widest =
                std::ranges::max(nics, {}, [&](NicId id) { return set_size_[id]; });
            count = std::gcd(std::max<std::size_t>(nics.size() / set_size_[widest], 1), members);
        }
        for (const NicId id : nics) {
            if (set_size_[id] == 0) set_size_[id] = nics.size() / count;
        }
        if (count == 1) {
            NicSets all(members - 1, nics);
            all.push_back(std::move(nics));
            return all;
        }
        // Neighbours get the same or neighbouring NICs: by NUMA node, and then in PCI order.
        std::ranges::stable_sort(
            nics, {}, [&](NicId id) { return machine_.tree.numa_of(machine_.nics[id].node); });
        std::vector<std::size_t> order(members);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](std::size_t member) {
            return machine_.tree.numa_of(place_of(group.accelerators[member]));
        });
        const auto sets = deal(weighed(group, nics), count);
        NicSets dealt(members);
        for (std::size_t at = 0; at < members; ++at) {
            std::vector<NicId>& own = dealt[order[at]];
            for (const std::size_t place : sets[at / (members / count)]) own.push_back(nics[place]);
            std::ranges::sort(own);
        }
        return dealt;
    }

    /// A NIC weighs what it carries from the home. One of unknown bandwidth weighs as the fastest.
    [[nodiscard]] std::vector<DealtNic> weighed(const Group& group,
                                                const std::vector<NicId>& ids) const {
        std::vector<DealtNic> nics(ids.size(), {0});
        std::uint64_t fastest = 1;
        for (std::size_t at = 0; at < ids.size(); ++at) {
            if (const auto rate = rail_rate(machine_, plan_, group.home, ids[at]))
                nics[at].weight = rate->speed_class().in_mbps();
            if (const auto& pci = machine_.nics[ids[at]].pci) nics[at].card = pci->slot();
            fastest = std::max(fastest, nics[at].weight);
        }
        for (DealtNic& nic : nics) nic.weight = nic.weight == 0 ? fastest : nic.weight;
        return nics;
    }

    /// The rails from before the loss that the group can still use. Empty where nothing is lost.
    [[nodiscard]] NicSets kept_rails(const Group& group) const {
        NicSets kept;
        for (const AcceleratorId id : group.accelerators) {
            if (before_loss_.empty()) break;
            std::ranges::set_intersection(before_loss_[id].rails, group.closest,
                                          std::back_inserter(kept.emplace_back()));
        }
        return kept;
    }

    static bool keeps(const NicSets& choice, const NicSets& kept) {
        return kept.empty() ||
               std::ranges::equal(choice, kept, [](const auto& all, const auto& some) {
                   return std::ranges::includes(all, some);
               });
    }

    void add_senders(const Group& group, const NicSets& dealt) {
        if (is_free(group)) {
            flow_.open_nics(group.closest);
            for (const AcceleratorId id : group.accelerators)
                flow_.add_sender(place_of(id), group.home);
            return;
        }
        const auto total = [&](const std::vector<NicId>& nics) {
            Bandwidth sum;
            for (const NicId id : nics)
                sum += plan_.nics[id].bandwidth.value_or(Bandwidth::mbps(1));
            return sum;
        };
        const bool is_even =
            total(std::ranges::min(dealt, {}, total)) == total(std::ranges::max(dealt, {}, total));
        const bool takes_dealt = is_even && keeps(dealt, kept_rails(group));
        for (std::size_t member = 0; member < dealt.size(); ++member) {
            const AcceleratorId id = group.accelerators[member];
            MemoryRails& rails = plan_.accelerators[id];
            rails = flow_.by_rate(place_of(id), takes_dealt ? dealt[member] : group.closest);
            flow_.add_sender(place_of(id), rails);
        }
    }

    void route(const Group& group, const NicSets& dealt) {
        const NicSets kept = kept_rails(group);
        const bool all_have_some =
            !kept.empty() &&
            std::ranges::none_of(kept, [](const auto& nics) { return nics.empty(); });
        if ((all_have_some && try_sending(group, kept)) ||
            (keeps(dealt, kept) && try_sending(group, dealt)))
            return;
        send(group, group.accelerators, group.closest);
        flow_.commit();
    }

    /// Sends nothing unless every member's NICs carry its rate.
    bool try_sending(const Group& group, const NicSets& choice) {
        bool fits = true;
        if (choice.size() == 1) {
            fits = send(group, group.accelerators, choice[0]);
        } else {
            std::map<std::vector<NicId>, std::vector<AcceleratorId>> users;
            for (std::size_t member = 0; member < choice.size(); ++member)
                users[choice[member]].push_back(group.accelerators[member]);
            for (const auto& [nics, ids] : users) fits = fits && send(group, ids, nics);
        }
        fits ? flow_.commit() : flow_.undo();
        return fits;
    }

    /// Gives these accelerators the same rails and weights. Returns whether their rates fit.
    bool send(const Group& group, const std::vector<AcceleratorId>& ids,
              const std::vector<NicId>& nics) {
        double wanted = 0;
        for (const AcceleratorId id : ids) wanted += rates_[id];
        MemoryRails& first = plan_.accelerators[ids[0]];
        const double part = flow_.send(group.home, nics, wanted, first) / wanted;
        if (first.rails.empty()) first = flow_.by_rate(place_of(ids[0]), nics);
        for (const AcceleratorId id : ids) {
            if (id != ids[0]) static_cast<MemoryRails&>(plan_.accelerators[id]) = first;
            plan_.accelerators[id].rate = whole_mbps(rates_[id] * part);
        }
        return part >= enough;
    }

    static Bandwidth whole_mbps(double mbps) {
        return Bandwidth::mbps(static_cast<std::uint64_t>(std::max(std::llround(mbps), 1LL)));
    }

    void finish(AcceleratorId id, const std::vector<NicId>& dealt, bool is_known) {
        AcceleratorRails& own = plan_.accelerators[id];
        if (own.rate == Bandwidth()) own.rate = whole_mbps(rates_[id]);
        if (is_known) own.expected = own.rate;
        std::ranges::copy_if(own.rails, std::back_inserter(own.added), [&](NicId nic) {
            if (before_loss_.empty()) return !std::ranges::binary_search(dealt, nic);
            return !std::ranges::binary_search(before_loss_[id].rails, nic) ||
                   std::ranges::binary_search(before_loss_[id].added, nic);
        });
    }

    const Machine& machine_;
    Scope scope_;
    const std::vector<AcceleratorRails>& before_loss_;
    Plan& plan_;
    Flow flow_;
    std::vector<std::size_t> set_size_;  // by NIC: of the set in which it was first dealt, or 0
    std::vector<double> rates_;          // by accelerator
};

}  // namespace

void assign_rails(const Machine& machine, const PinnedNics& pins, Scope scope,
                  const std::vector<AcceleratorRails>& before_loss, Plan& plan) {
    plan.accelerators.resize(machine.accelerators.size());
    if (std::ranges::none_of(plan.nics, &NicUse::usable)) return;
    // The accelerators that have no claim are planned apart, so that they take nothing from the
    // rest.
    for (const bool served : {true, false}) {
        if (!served && plan.outside_allocation.empty() && plan.gives_way.empty()) break;
        std::vector<Group> groups = find_groups(machine, plan, pins, before_loss, served);
        plan.groups.reserve(plan.groups.size() + groups.size());
        RailAssigner(machine, scope, before_loss, plan).run(groups, served);
        for (Group& group : groups) {
            for (const AcceleratorId id : group.accelerators)
                plan.accelerators[id].group = plan.groups.size();
            plan.groups.push_back(std::move(group));
        }
    }
}

void take_back_slow_nics(const Machine& machine, const PinnedNics& pins, Plan& plan) {
    const auto is_slow_rail = [](const NicUse& use) {
        return use.verdict == Verdict::slow && use.role == Role::rail;
    };
    if (machine.accelerators.empty() || std::ranges::none_of(plan.nics, is_slow_rail)) return;
    Plan without = plan;
    Plan with = plan;
    for (NicUse& use : with.nics) {
        if (is_slow_rail(use)) use.verdict = Verdict::usable;
    }
    for (Plan* const trial : {&without, &with})
        assign_rails(machine, pins, Scope::share, {}, *trial);
    for (AcceleratorId id = 0; id < machine.accelerators.size(); ++id) {
        const AcceleratorRails& own = with.accelerators[id];
        if (!plan.serves(id) || own.rate < without.accelerators[id].rate ||
            !std::ranges::all_of(with.closest(id),
                                 [&](NicId nic) { return is_slow_rail(without.nics[nic]); }))
            continue;
        for (const NicId nic : own.rails) {
            plan.nics[nic].verdict = Verdict::usable;
            plan.nics[nic].reason.clear();
        }
    }
}

}  // namespace ft
