#include "topo/cluster/pool.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "topo/base/error.hpp"

namespace ft::cluster {

Pool::Id Pool::add(std::string_view bytes) {
    if (size() >= slots_.size() / 4 * 3) grow();
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(bytes));
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    for (; slots_[at].id != vacant; at = (at + 1) & mask) {
        if (slots_[at].hash == hash && (*this)[slots_[at].id] == bytes) return slots_[at].id;
    }
    if (bytes_.size() + bytes.size() >= std::numeric_limits<std::uint32_t>::max())
        throw Error(EMSGSIZE, "the distinct names in the records pass the limit of 4 GiB");
    slots_[at] = {hash, size()};
    bytes_.append(bytes).push_back('\0');
    starts_.push_back(static_cast<std::uint32_t>(bytes_.size()));
    return slots_[at].id;
}

void Pool::seal() {
    slots_ = std::vector<Slot>();
    bytes_.shrink_to_fit();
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
