#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ft::cluster {

/// Keeps each distinct string once, and numbers them in the order of their arrival. A million
/// ranks repeat few names, and a node for each in a standard map would outweigh the names.
class Pool {
public:
    using Id = std::uint32_t;

    /// Throws an Error past 4 GiB.
    Id add(std::string_view bytes);

    template <typename Value>
    requires std::has_unique_object_representations_v<Value> Id add_value(const Value& value) {
        return add({reinterpret_cast<const char*>(&value), sizeof value});
    }

    /// Frees what only add() needs, which must not be called again.
    void seal();

    /// A NUL follows it.
    std::string_view operator[](Id id) const noexcept {
        return {bytes_.data() + starts_[id], starts_[id + 1] - starts_[id] - 1};
    }

    template <typename Value>
    [[nodiscard]] Value value(Id id) const noexcept {
        Value result{};
        std::memcpy(&result, bytes_.data() + starts_[id], sizeof result);
        return result;
    }

    [[nodiscard]] Id size() const noexcept { return static_cast<Id>(starts_.size() - 1); }

private:
    static constexpr Id vacant = ~Id{0};

    struct Slot {
        std::uint32_t hash = 0;
        Id id = vacant;
    };

    void grow();

    std::string bytes_;
    std::vector<std::uint32_t> starts_{0};
    std::vector<Slot> slots_;  ///< A power of two, with linear probing.
};

}  // namespace ft::cluster
