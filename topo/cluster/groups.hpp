#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ft::cluster {

/// The numbers from 0 to some end, each in exactly one group. It is made in linear time.
class Groups {
public:
    using Members = std::span<const std::uint32_t>;

    Groups() = default;
    /// `numbers` has each member's group, which is below `count`.
    Groups(std::vector<std::uint32_t> numbers, std::uint32_t count);

    /// Members with equal keys are one group. Groups are numbered by their lowest member.
    static Groups by_lowest_member(std::vector<std::uint32_t> keys);

    [[nodiscard]] std::uint32_t size() const noexcept {
        return static_cast<std::uint32_t>(starts_.size() - 1);
    }
    /// Ascending.
    Members operator[](std::uint32_t group) const noexcept {
        return Members(members_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
    }
    [[nodiscard]] std::uint32_t of(std::uint32_t member) const noexcept { return numbers_[member]; }
    /// The group that holds `member`.
    [[nodiscard]] Members around(std::uint32_t member) const noexcept {
        return (*this)[of(member)];
    }
    /// Its place in that group.
    [[nodiscard]] std::uint32_t position(std::uint32_t member) const noexcept;

private:
    std::vector<std::uint32_t> numbers_;
    std::vector<std::uint32_t> starts_{0};
    std::vector<std::uint32_t> members_;
};

}  // namespace ft::cluster
