#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace ft {

/// Lists items in the order in which their keys are first met.
template <typename Item>
class KeyedList {
public:
    Item& operator[](std::string key) { return items_[place_of(std::move(key))]; }
    /// Adds an empty item for a new key.
    std::size_t place_of(std::string key) {
        const auto [place, is_new] = places_.try_emplace(std::move(key), items_.size());
        if (is_new) items_.emplace_back();
        return place->second;
    }
    Item& at(std::size_t place) { return items_[place]; }
    std::vector<Item> take() && { return std::move(items_); }

private:
    std::unordered_map<std::string, std::size_t> places_;
    std::vector<Item> items_;
};

/// Each part has its length, so that no name can pass for two parts.
inline void add_to_key(std::string& key, std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts)
        key.append(std::to_string(part.size())).append(":").append(part);
}

/// Finds the most common value. Of values with equal votes, the first that was met wins.
template <typename Value>
class Votes {
public:
    void add(const Value& value, std::size_t count = 1) {
        tallies_.try_emplace(value, Tally{.order = tallies_.size()}).first->second.count += count;
    }
    [[nodiscard]] bool empty() const { return tallies_.empty(); }
    /// There must be a vote.
    [[nodiscard]] const Value& winner() const {
        return std::ranges::max_element(tallies_, {},
                                        [&](const auto& entry) {
                                            return std::pair(entry.second.count,
                                                             tallies_.size() - entry.second.order);
                                        })
            ->first;
    }

private:
    struct Tally {
        std::size_t count = 0;
        std::size_t order = 0;
    };

    std::map<Value, Tally> tallies_;
};

}  // namespace ft
