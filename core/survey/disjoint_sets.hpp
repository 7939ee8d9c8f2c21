#pragma once

#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

namespace ft::survey {

/// The numbers below a count, in sets that can be joined. One of its members names a set.
class DisjointSets {
public:
    explicit DisjointSets(std::size_t count) : parents_(count), sizes_(count, 1) {
        std::iota(parents_.begin(), parents_.end(), 0);
    }

    [[nodiscard]] std::size_t set_of(std::size_t member) const {
        while (parents_[member] != member) member = parents_[member];
        return member;
    }
    [[nodiscard]] std::size_t size_around(std::size_t member) const {
        return sizes_[set_of(member)];
    }

    void join(std::size_t a, std::size_t b) {
        a = set_of(a);
        b = set_of(b);
        if (a == b) return;
        if (sizes_[a] < sizes_[b]) std::swap(a, b);
        parents_[b] = a;
        sizes_[a] += sizes_[b];
    }

private:
    std::vector<std::size_t> parents_;
    std::vector<std::size_t> sizes_;
};

}  // namespace ft::survey
