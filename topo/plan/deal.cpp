#include "topo/plan/deal.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <utility>

namespace ft {
namespace {

using Weights = std::vector<std::uint64_t>;
/// The hand that gets each weight.
using Assignment = std::vector<std::size_t>;

// The search is exact for any home that real machines have, and stops at the same point everywhere.
constexpr std::size_t max_searched_nics = 32;
constexpr std::size_t max_searched_states = 20000;

/// Heaviest first, each to the lightest hand.
Assignment assign_greedily(const Weights& weights, std::size_t hands) {
    using Hand = std::pair<std::uint64_t, std::size_t>;
    std::priority_queue<Hand, std::vector<Hand>, std::greater<>> lightest;
    for (std::size_t hand = 0; hand < hands; ++hand) lightest.emplace(0, hand);
    Assignment assignment;
    for (const std::uint64_t weight : weights) {
        const auto [load, hand] = lightest.top();
        lightest.pop();
        lightest.emplace(load + weight, hand);
        assignment.push_back(hand);
    }
    return assignment;
}

std::uint64_t spread_of(const Weights& loads) {
    const auto [least, most] = std::ranges::minmax(loads);
    return most - least;
}

/// Looks for an assignment with a smaller spread. An empty hand never is one: the greedy spread
/// is at most the heaviest weight.
class Search {
public:
    Search(const Weights& weights, Assignment start, std::size_t hands)
        : weights_(weights),
          mean_(std::accumulate(weights.begin(), weights.end(), std::uint64_t{0}) / hands),
          loads_(hands),
          current_(weights.size()),
          best_(std::move(start)) {
        Weights loads(hands);
        for (std::size_t item = 0; item < weights.size(); ++item)
            loads[best_[item]] += weights[item];
        best_spread_ = spread_of(loads);
    }

    Assignment run() && {
        place(0);
        return std::move(best_);
    }

private:
    void place(std::size_t item) {
        if (item == weights_.size()) {
            if (const std::uint64_t spread = spread_of(loads_); spread < best_spread_) {
                best_spread_ = spread;
                best_ = current_;
            }
            return;
        }
        Weights state = loads_;  // hands are interchangeable, and the sum tells how far we are
        std::ranges::sort(state);
        if (seen_.size() >= max_searched_states || !seen_.insert(std::move(state)).second) return;
        for (std::size_t hand = 0; hand < loads_.size(); ++hand) {
            // The lightest hand ends at or below the mean.
            if (loads_[hand] + weights_[item] >= mean_ + best_spread_) continue;
            loads_[hand] += weights_[item];
            current_[item] = hand;
            place(item + 1);
            loads_[hand] -= weights_[item];
        }
    }

    const Weights& weights_;
    std::uint64_t mean_;
    Weights loads_;
    Assignment current_;
    Assignment best_;
    std::uint64_t best_spread_ = 0;
    std::set<Weights> seen_;
};

/// The NICs of one weight that are not dealt yet, card by card.
class Pile {
public:
    void add(const DealtNic& nic) {
        if (cards_.empty() || !nic.card || nic.card != last_card_) cards_.emplace_back();
        cards_.back().push_back(nic.id);
        last_card_ = nic.card;
    }

    /// Large cards go first, while there is still room for them.
    void sort() {
        cards_.sort([](const auto& a, const auto& b) { return a.size() > b.size(); });
    }

    void take(std::size_t count, std::vector<NicId>& share) {
        for (auto card = cards_.begin(); card != cards_.end() && count > 0;) {
            if (card->size() > count) {
                ++card;
                continue;
            }
            count -= card->size();
            share.insert(share.end(), card->begin(), card->end());
            card = cards_.erase(card);
        }
        if (count == 0) return;
        // Every card that is left is larger than the need.
        std::vector<NicId>& split = cards_.front();
        const auto end = split.begin() + static_cast<std::ptrdiff_t>(count);
        share.insert(share.end(), split.begin(), end);
        split.erase(split.begin(), end);
    }

private:
    std::list<std::vector<NicId>> cards_;
    std::optional<PciAddress> last_card_;
};

}  // namespace

std::vector<std::vector<NicId>> deal(const std::vector<DealtNic>& nics, std::size_t hands) {
    if (hands == 1) {
        std::vector<std::vector<NicId>> all(1, std::vector<NicId>(nics.size()));
        std::ranges::transform(nics, all[0].begin(), &DealtNic::id);
        return all;
    }
    Weights weights;
    std::map<std::uint64_t, Pile> piles;
    for (const DealtNic& nic : nics) {
        weights.push_back(nic.weight);
        piles[nic.weight].add(nic);
    }
    for (auto& [weight, pile] : piles) pile.sort();
    std::ranges::sort(weights, std::greater{});

    Assignment assignment = assign_greedily(weights, hands);
    if (piles.size() > 1 && nics.size() <= max_searched_nics)
        assignment = Search(weights, assignment, hands).run();

    std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> counts;
    for (std::size_t item = 0; item < weights.size(); ++item)
        ++counts[{assignment[item], weights[item]}];
    std::vector<std::vector<NicId>> shares(hands);
    for (const auto& [key, count] : counts) piles[key.second].take(count, shares[key.first]);
    for (std::vector<NicId>& share : shares) std::ranges::sort(share);
    std::ranges::sort(shares);
    return shares;
}

}  // namespace ft
