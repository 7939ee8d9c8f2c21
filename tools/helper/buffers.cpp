#include "tools/helper/buffers.hpp"

#include <endian.h>

#include <cstring>
#include <random>

#include "hmem/classify.hpp"
#include "topo/base/error.hpp"

namespace ft::helper {

BufferPair::BufferPair(const Topology& topology, const Runtimes& runtimes,
                       std::optional<AcceleratorId> id) {
    try {
        if (id) allocate_on(topology, runtimes, *id);
    } catch (const Error& error) {
        why_on_host_ = error.what();
    }
    if (!on_device()) host_.resize(2 * buffer_bytes);
    base_ = on_device() ? device_->data() : host_.data();
}

void BufferPair::allocate_on(const Topology& topology, const Runtimes& runtimes, AcceleratorId id) {
    if (topology.plan.fabric->network == Network::ip) throw Error(ENOSYS, "IP rails take none");
    device_.emplace(runtimes, id, MemoryKind::device, 2 * buffer_bytes);
    try {
        const std::uint8_t byte = 0;
        copy_memory(runtimes, device_->data(), &byte, 1);
    } catch (const Error& error) {
        // Any other failure shows again when the buffers are filled, as the transfer's own.
        if (error.code() == ENOSYS) {
            device_.reset();
            throw;
        }
    }
}

std::vector<std::uint8_t> pattern_of(std::uint64_t seed) {
    std::vector<std::uint8_t> bytes(buffer_bytes);
    std::mt19937_64 random(seed);
    for (std::size_t at = 0; at < buffer_bytes; at += sizeof seed) {
        const std::uint64_t word = htole64(random());
        std::memcpy(&bytes[at], &word, sizeof word);
    }
    return bytes;
}

}  // namespace ft::helper
