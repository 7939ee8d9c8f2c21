#include "topo/plan/deal.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <queue>
#include <utility>

namespace ft {
namespace {

/// The NICs of one weight that are not dealt yet, card by card.
class Pile {
public:
    void add(std::size_t place, const DealtNic& nic) {
        if (cards_.empty() || !nic.card || nic.card != last_card_) cards_.emplace_back();
        cards_.back().push_back(place);
        last_card_ = nic.card;
    }

    /// Large cards go first, while there is still room for them.
    void sort() {
        cards_.sort([](const auto& a, const auto& b) { return a.size() > b.size(); });
    }

    void take(std::size_t count, std::vector<std::size_t>& set) {
        for (auto card = cards_.begin(); card != cards_.end() && count > 0;) {
            if (card->size() > count) {
                ++card;
                continue;
            }
            count -= card->size();
            set.insert(set.end(), card->begin(), card->end());
            card = cards_.erase(card);
        }
        if (count == 0) return;
        // Every card that is left is larger than the need.
        std::vector<std::size_t>& split = cards_.front();
        const auto end = split.begin() + static_cast<std::ptrdiff_t>(count);
        set.insert(set.end(), split.begin(), end);
        split.erase(split.begin(), end);
    }

private:
    std::list<std::vector<std::size_t>> cards_;
    std::optional<PciAddress> last_card_;
};

}  // namespace

std::vector<std::vector<std::size_t>> deal(const std::vector<DealtNic>& nics, std::size_t count) {
    std::map<std::uint64_t, std::pair<Pile, std::size_t>, std::greater<>>
        piles;  // with their sizes
    for (std::size_t place = 0; place < nics.size(); ++place) {
        auto& [pile, size] = piles[nics[place].weight];
        pile.add(place, nics[place]);
        ++size;
    }
    using Load = std::pair<std::uint64_t, std::size_t>;  // a set's weight, and its number
    std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
    for (std::size_t set = 0; set < count; ++set) lightest.emplace(0, set);
    std::vector<std::vector<std::size_t>> sets(count);
    for (auto& [weight, entry] : piles) {
        auto& [pile, size] = entry;
        std::map<std::size_t, std::size_t> wanted;  // by set
        for (; size > 0; --size) {
            const auto [load, set] = lightest.top();
            lightest.pop();
            lightest.emplace(load + weight, set);
            ++wanted[set];
        }
        pile.sort();
        for (const auto& [set, number] : wanted) pile.take(number, sets[set]);
    }
    for (std::vector<std::size_t>& set : sets) std::ranges::sort(set);
    std::ranges::sort(sets);
    return sets;
}

}  // namespace ft
