#include "topo/cluster/groups.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ft::cluster {

Groups::Groups(std::vector<std::uint32_t> numbers, std::uint32_t count)
    : numbers_(std::move(numbers)), starts_(count + 1), members_(numbers_.size()) {
    for (const std::uint32_t group : numbers_) ++starts_[group];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    // Filling from the back turns each group's end into its start.
    for (auto member = static_cast<std::uint32_t>(numbers_.size()); member-- > 0;)
        members_[--starts_[numbers_[member]]] = member;
}

Groups Groups::by_lowest_member(std::vector<std::uint32_t> keys) {
    std::vector<std::uint32_t> from_one(keys.empty() ? 0 : std::ranges::max(keys) + std::size_t{1});
    std::uint32_t count = 0;
    for (std::uint32_t& key : keys) {
        if (from_one[key] == 0) from_one[key] = ++count;
        key = from_one[key] - 1;
    }
    return {std::move(keys), count};
}

std::uint32_t Groups::position(std::uint32_t member) const noexcept {
    const Members members = around(member);
    return static_cast<std::uint32_t>(std::ranges::lower_bound(members, member) - members.begin());
}

}  // namespace ft::cluster
