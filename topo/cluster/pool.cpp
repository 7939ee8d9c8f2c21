#include "topo/cluster/pool.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <new>

#include "topo/base/error.hpp"

namespace ft::cluster {
namespace {

constexpr std::size_t recent_slots = 8192;

std::uint32_t hash_of_bytes(std::string_view bytes) noexcept {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(bytes));
}

}  // namespace

Pool::Id Pool::add(std::string_view bytes) {
    if (filled_ >= slots_.size() / 4 * 3) grow();
    const std::uint32_t hash = hash_of_bytes(bytes);
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    for (; slots_[at].id != vacant; at = (at + 1) & mask) {
        if (slots_[at].hash == hash && (*this)[slots_[at].id] == bytes) return slots_[at].id;
    }
    slots_[at] = {hash, append(bytes)};
    ++filled_;
    return slots_[at].id;
}

Pool::Id Pool::add_loosely(std::string_view bytes) {
    recent_.resize(recent_slots);
    const std::uint32_t hash = hash_of_bytes(bytes);
    Slot& slot = recent_[hash % recent_slots];
    if (slot.id == vacant || slot.hash != hash || (*this)[slot.id] != bytes)
        slot = {hash, append(bytes)};
    return slot.id;
}

void Pool::make_room(std::size_t room) {
    char* const old = bytes_.release();
    auto* const resized = static_cast<char*>(std::realloc(old, room));
    bytes_.reset(resized != nullptr ? resized : old);
    if (resized == nullptr) throw std::bad_alloc();
    room_ = room;
}

Pool::Id Pool::append(std::string_view bytes) {
    const std::size_t end = starts_.back() + bytes.size() + 1;
    if (end > std::numeric_limits<std::uint32_t>::max())
        throw Error(EMSGSIZE, "the names in the records pass the limit of 4 GiB");
    if (end > room_) make_room(2 * end);
    *std::copy(bytes.begin(), bytes.end(), bytes_.get() + starts_.back()) = '\0';
    starts_.push_back(static_cast<std::uint32_t>(end));
    return size() - 1;
}

void Pool::seal() {
    slots_ = std::vector<Slot>();
    recent_ = std::vector<Slot>();
    if (bytes_) make_room(starts_.back());
    starts_.shrink_to_fit();
}

void Pool::grow() {
    std::vector<Slot> wider(std::max<std::size_t>(16, 2 * slots_.size()));
    const std::size_t mask = wider.size() - 1;
    for (const Slot& slot : slots_) {
        if (slot.id == vacant) continue;
        std::size_t at = slot.hash & mask;
        while (wider[at].id != vacant) at = (at + 1) & mask;
        wider[at] = slot;
    }
    slots_ = std::move(wider);
}

}  // namespace ft::cluster
