#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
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

    /// For a string whose number is never compared: only a recent copy is shared. Millions of
    /// distinct ones then need no table, which would outgrow the processor's caches.
    Id add_loosely(std::string_view bytes);

    template <typename Value>
    requires std::has_unique_object_representations_v<Value> Id add_value(const Value& value) {
        return add({reinterpret_cast<const char*>(&value), sizeof value});
    }

    /// Frees what only adding needs. Nothing may be added after it.
    void seal();

    /// A NUL follows it.
    std::string_view operator[](Id id) const noexcept {
        return {bytes_.get() + starts_[id], starts_[id + 1] - starts_[id] - 1};
    }

    template <typename Value>
    [[nodiscard]] Value value(Id id) const noexcept {
        Value result{};
        std::memcpy(&result, bytes_.get() + starts_[id], sizeof result);
        return result;
    }

    [[nodiscard]] Id size() const noexcept { return static_cast<Id>(starts_.size() - 1); }

private:
    static constexpr Id vacant = ~Id{0};

    struct Slot {
        std::uint32_t hash = 0;
        Id id = vacant;
    };

    struct Free {
        void operator()(char* bytes) const noexcept { std::free(bytes); }
    };

    void make_room(std::size_t room);
    Id append(std::string_view bytes);
    void grow();

    /// From realloc(), which resizes a large block without holding two copies of it.
    std::unique_ptr<char, Free> bytes_;
    std::size_t room_ = 0;
    std::vector<std::uint32_t> starts_{0};
    std::vector<Slot> slots_;  ///< A power of two, with linear probing.
    std::size_t filled_ = 0;
    std::vector<Slot> recent_;  ///< A new string takes the place of the one before it.
};

}  // namespace ft::cluster
